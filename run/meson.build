# SPDX-License-Identifier: MIT
# dependency('gpuev-cudart'); and gpuev-run with its library, except in a subproject.
run_sources = files('pace.c', 'copies.c', 'say.c', 'seconds.c', 'hang.c', 'hang_native.c',
  'hang_python.c', 'hang_frames.c')

cudart = static_library('gpuev-cudart', run_sources, 'cudart.c', dependencies: [gpuev_dep, needs],
  pic: true, install: not meson.is_subproject(), build_by_default: not meson.is_subproject())
# The flags are those of gpuev-cudart.pc.in.
gpuev_cudart_dep = declare_dependency(link_with: [cudart, gpuev],
  link_args: '-Wl,--undefined=gpuev__run_constructor,--exclude-libs=libgpuev.a')
meson.override_dependency('gpuev-cudart', gpuev_cudart_dep)

if not meson.is_subproject()
  configure_file(input: 'gpuev-cudart.pc.in', output: 'gpuev-cudart.pc',
    install_dir: get_option('libdir') / 'pkgconfig',
    configuration: {'prefix': get_option('prefix'), 'libdir': '${prefix}' / get_option('libdir'),
      'VERSION': meson.project_version()})

  run_libdir = get_option('prefix') / get_option('libdir') / 'gpuev'
  executable('gpuev-run', 'launcher.c', 'say.c', 'seconds.c',
    include_directories: include, dependencies: needs,
    c_args: ['-DRUN_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
      '-DRUN_LIBDIR="@0@"'.format(run_libdir)], install: true)
  shared_module('gpuev-run', run_sources, 'inject.c', '../src/gpuev.c', c_args: '-DGPUEV_EMBED',
    include_directories: include, dependencies: needs, install: true, install_dir: run_libdir,
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'inject.map')
endif
