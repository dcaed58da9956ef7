rest_dependencies = [common_http, dependency('gio-2.0', include_type: 'system')]
console_files = import('gnome').compile_resources(
  'console_files',
  'console/files.xml',
  source_dir: 'console',
  c_name: 'console_files',
)
rest_api = declare_dependency(
  link_with: static_library(
    'skep-api',
    'access.c',
    'body.c',
    'catalog.c',
    'console.c',
    console_files,
    'diagnosis.c',
    'events.c',
    'members.c',
    'policies.c',
    'query.c',
    'reply.c',
    'router.c',
    'rules.c',
    'scans.c',
    'server.c',
    'tasks.c',
    'trash.c',
    'users.c',
    'wadl.c',
    'xml.c',
    dependencies: rest_dependencies,
  ),
  dependencies: rest_dependencies,
)
install_data('alerts.yaml', 'openapi.yaml')

subdir('skepctl')
