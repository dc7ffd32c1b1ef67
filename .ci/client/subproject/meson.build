project('client', 'c', default_options: ['c_std=c99', 'warning_level=3', 'werror=true'])
gpuev = dependency('gpuev', version: '>=0.1', allow_fallback: true)
executable('overlap', 'overlap.c', dependencies: gpuev)
shared_module('plugin', 'plugin.c', dependencies: gpuev)
