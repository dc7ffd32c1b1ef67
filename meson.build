# SPDX-License-Identifier: MIT
# Builds gpuev by itself, or as a subproject for dependency('gpuev'). Autotools tests and releases it.
project('gpuev', 'c', version: '0.3.0', license: 'MIT', meson_version: '>=0.63',
  default_options: ['c_std=c11', 'default_library=static'])

cc = meson.get_compiler('c')
shared = get_option('default_library') != 'static'
# A static subproject is a private copy, so that a plugin can link it without exporting it.
private = meson.is_subproject() and not shared
public_args = private ? ['-DGPUEV_EMBED'] : []
own_args = shared ? ['-DGPUEV__EXPORTING'] : []
link_args = []
needs = []

if host_machine.system() != 'windows'
  own_args += '-D_GNU_SOURCE'
  needs += [dependency('threads'), dependency('dl')]
elif cc.get_id() == 'msvc'
  own_args += '/experimental:c11atomics'
elif cc.get_id() == 'gcc'
  link_args += '-static-libgcc'
endif
if host_machine.system() == 'linux'
  link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'src/gpuev.map'
endif

include = include_directories('include')
gpuev = library('gpuev', 'src/gpuev.c', c_args: public_args + own_args, link_args: link_args,
  include_directories: include, dependencies: needs, pic: true, install: not private,
  version: '0.2.0', soversion: '0') # the numbers that libtool makes of ABI_VERSION in configure.ac
gpuev_dep = declare_dependency(link_with: gpuev, include_directories: include,
  compile_args: public_args)
meson.override_dependency('gpuev', gpuev_dep)
subdir('cudart')

if not meson.is_subproject()
  install_headers('include/gpuev.h', 'include/gpuev_hip.h', 'include/gpuev.hpp',
    'include/gpuev_coro.hpp')
  import('pkgconfig').generate(gpuev, description: 'GPU events with no link-time CUDA dependency')
  # Microsoft's C library has no getopt_long().
  if cc.get_argument_syntax() != 'msvc'
    executable('gpuev-info', 'tools/gpuev-info.c', 'tools/gather.c', 'tools/print.c',
      'tools/deadline.c', dependencies: gpuev_dep, install: true)
  endif
endif
