# SPDX-License-Identifier: MIT
# Builds gpuev by itself, or as a subproject for dependency('gpuev'). Autotools tests and releases it.
project('gpuev', 'c', license: 'MIT', meson_version: '>=0.63',
  version: run_command(find_program('python3', native: true), '-c',
    'import sys; print(open(sys.argv[1]).read().split("#define GPUEV_VERSION ")[1].split()[0][1:-1])',
    files('include/gpuev.h'), check: true).stdout().strip(),
  default_options: ['buildtype=release', 'c_std=c11', 'default_library=static'])

cc = meson.get_compiler('c')
shared = get_option('default_library') != 'static'
own_args = []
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

# The numbers that libtool makes of ABI_VERSION in configure.ac.
parts = meson.project_version().split('.')
file_version = '0.@0@.@1@'.format(parts[1].to_int() - 1, parts[2])

include = include_directories('include')
# The static library is a private copy, which a plugin can link without exporting it. So the two
# kinds cannot share an object file, as they would through library().
if get_option('default_library') != 'shared'
  gpuev = static_library('gpuev', 'src/gpuev.c', c_args: own_args + '-DGPUEV_EMBED', pic: true,
    include_directories: include, dependencies: needs, install: shared or not meson.is_subproject())
endif
if shared
  gpuev = shared_library('gpuev', 'src/gpuev.c', c_args: own_args + '-DGPUEV__EXPORTING',
    link_args: link_args, include_directories: include, dependencies: needs, install: true,
    version: file_version, soversion: '0')
endif
gpuev_dep = declare_dependency(link_with: gpuev, include_directories: include,
  compile_args: shared ? [] : ['-DGPUEV_EMBED'])
meson.override_dependency('gpuev', gpuev_dep)
if host_machine.system() == 'linux'
  subdir('run')
endif

if not meson.is_subproject()
  install_headers('include/gpuev.h', 'include/gpuev_hip.h', 'include/gpuev.hpp',
    'include/gpuev_coro.hpp')
  import('pkgconfig').generate(gpuev, description: 'GPU events with no link-time CUDA dependency')
  # Microsoft's C library has no getopt_long().
  if cc.get_define('_MSC_VER') == ''
    # The way from bindir to libdir, for a prefix that the dynamic linker does not search.
    run_path = ''
    if shared and get_option('prefix') != '/usr'
      run_path = host_machine.system() == 'darwin' ? '@loader_path' : '$ORIGIN'
      foreach folder : get_option('bindir').split('/')
        run_path = run_path / '..'
      endforeach
      if import('fs').is_absolute(get_option('bindir'))
        run_path = get_option('prefix')
      endif
      run_path = run_path / get_option('libdir')
    endif
    executable('gpuev-info', 'tools/gpuev-info.c', 'tools/gather.c', 'tools/print.c',
      'tools/deadline.c', dependencies: gpuev_dep, install: true, install_rpath: run_path)
  endif
endif
