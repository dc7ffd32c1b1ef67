project('client', 'c')
runtime = shared_library('runtime', 'tests/stand_in_runtime.c')
executable('user', 'tests/client/main.c', 'tests/client/library.c', link_with: runtime,
  dependencies: dependency('gpuev-cudart', fallback: 'gpuev'))
