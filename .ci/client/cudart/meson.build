project('client', 'c')
executable('user', 'sources/main.c', 'sources/library.c',
  dependencies: [dependency('gpuev-cudart', fallback: 'gpuev'), dependency('dl')])
