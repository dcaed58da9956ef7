bench_support = declare_dependency(
  link_with: static_library('bench-support', 'native/support.c', dependencies: glib),
  dependencies: glib,
)
foreach name : ['flood', 'probe', 'replay']
  executable(name, 'native' / name + '.c', dependencies: bench_support)
endforeach
