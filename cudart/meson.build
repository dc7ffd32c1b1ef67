# SPDX-License-Identifier: MIT
# dependency('gpuev-cudart'), where the linker can serve it.
wraps = host_machine.system() == 'linux' and cc.links('''
  int absent(void), __wrap_absent(void);
  int __wrap_absent(void) { return 0; }
  int main(void) { return absent(); }''', args: '-Wl,--wrap=absent', name: '--wrap')
if not wraps
  message('gpuev-cudart is left out: it needs Linux, and a linker that has --wrap')
  subdir_done()
endif

wrap_args = []
wrap_flags = []
foreach name : import('fs').read('wrapped.txt').split()
  wrap_args += '-Wl,--wrap=' + name
  wrap_flags += '-Xlinker --wrap=' + name
endforeach

cudart = static_library('gpuev-cudart', 'syncs.c', 'copies.c', dependencies: gpuev_dep, pic: true,
  install: not meson.is_subproject(), build_by_default: not meson.is_subproject())
gpuev_cudart_dep = declare_dependency(link_with: [cudart, gpuev], link_args: wrap_args)
meson.override_dependency('gpuev-cudart', gpuev_cudart_dep)

if not meson.is_subproject()
  configure_file(input: 'gpuev-cudart.pc.in', output: 'gpuev-cudart.pc',
    install_dir: get_option('libdir') / 'pkgconfig',
    configuration: {'prefix': get_option('prefix'), 'libdir': '${prefix}' / get_option('libdir'),
      'VERSION': meson.project_version(), 'WRAP_FLAGS': ' '.join(wrap_flags)})
endif
