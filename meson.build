# SPDX-License-Identifier: MIT
# Makes gpuev a subproject, for dependency('gpuev'). Autotools tests, installs and releases it.
project('gpuev', 'c', version: '0.2.0', license: 'MIT', meson_version: '>=0.63',
  default_options: ['c_std=c11', 'default_library=static'])

cc = meson.get_compiler('c')
shared = get_option('default_library') != 'static'
# A static copy is private, so that a plugin can link it without exporting it.
public_args = shared ? [] : ['-DGPUEV_EMBED']
own_args = shared ? ['-DGPUEV__EXPORTING'] : []
link_args = []
needs = []

if host_machine.system() != 'windows'
  own_args += '-D_GNU_SOURCE'
  needs += [dependency('threads'), dependency('dl')]
elif cc.get_id() == 'msvc'
  own_args += '/experimental:c11atomics'
endif
if host_machine.system() == 'linux'
  link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'src/gpuev.map'
endif

include = include_directories('include')
gpuev = library('gpuev', 'src/gpuev.c', c_args: public_args + own_args, link_args: link_args,
  include_directories: include, dependencies: needs, pic: true, soversion: '0', install: shared)
gpuev_dep = declare_dependency(link_with: gpuev, include_directories: include,
  compile_args: public_args)
meson.override_dependency('gpuev', gpuev_dep)
