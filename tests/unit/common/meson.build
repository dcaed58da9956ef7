manual_define = '-DSETTINGS_MANUAL="@0@"'.format(meson.project_source_root() / 'docs/settings.md')
foreach name : ['link', 'schedule', 'settings']
  test(
    'common-' + name,
    executable(name, name + '.c', c_args: manual_define, dependencies: [common, cmocka]),
  )
endforeach
