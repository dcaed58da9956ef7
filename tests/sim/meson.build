model = declare_dependency(
  link_with: static_library(
    'model',
    'model/databases.c',
    'model/events.c',
    'model/files.c',
    'model/grants.c',
    'model/model.c',
    'model/partitions.c',
    'model/statistics.c',
    'model/stored.c',
    'model/tables.c',
    dependencies: library_internals,
  ),
  dependencies: library_internals,
)
executable('model-metastore', 'model/server.c', dependencies: model)

simulation = declare_dependency(
  link_with: static_library(
    'simulation',
    'bypass.c',
    'bypass_chaos.c',
    'bypass_history.c',
    'chaos.c',
    'connector.c',
    'crowd.c',
    'delta.c',
    'engines.c',
    'excuses.c',
    'fibre.c',
    'file_chaos.c',
    'file_history.c',
    'history.c',
    'iceberg.c',
    'object_digests.c',
    'order.c',
    'process.c',
    'query_engines.c',
    'row_history.c',
    'rows.c',
    'scheduler.c',
    'sim.c',
    'stale_reads.c',
    'store.c',
    'workload.c',
    'write.c',
    dependencies: model,
  ),
  dependencies: model,
)
executable('skep-endurance', 'endurance.c', dependencies: simulation)
# Recording each allocation's stack doubles the time. A replay by hand shows the stacks.
quick_sanitizer = {'ASAN_OPTIONS': 'malloc_context_size=0:quarantine_size_mb=16'}
simulator = executable('skep-sim', 'main.c', dependencies: simulation)
# The sanitizers make a seed ten times as slow.
runs = get_option('b_sanitize') == 'none' ? ['2000', '1000', '500'] : ['300', '100', '40']
modes = {
  'simulation': ['--seeds', runs[0]],
  'simulation-of-files': ['--files', '--seeds', runs[1]],
  'simulation-of-bypass': ['--bypass', '--seeds', runs[2]],
}
foreach name, args : modes
  test(name, simulator, args: args, env: quick_sanitizer, suite: 'simulation', timeout: 600)
endforeach
# These sweep thousands of timings, which takes minutes under the sanitizers.
sweeps = get_option('b_sanitize') == 'none' ? ['scenarios', 'late_calls', 'commits', 'state', 'repeats', 'crowds', 'mirroring'] : []
foreach name : sweeps + ['interims', 'waits', 'leftovers', 'file_guard', 'file_scan', 'gaps', 'heartbeats', 'unapplied_events', 'missed_entries', 'writers', 'bypass']
  test(
    'simulated-' + name,
    executable('test_' + name, 'test_' + name + '.c', 'script.c', dependencies: [simulation, cmocka]),
    suite: 'simulation',
    timeout: 600,
  )
endforeach
foreach name : (sweeps == [] ? [] : ['repairs']) + ['file_repairs', 'file_upgrade']
  test(
    'simulated-' + name,
    executable('test_' + name, 'test_' + name + '.c', 'script.c', 'task_script.c', dependencies: [simulation, cmocka]),
    suite: 'simulation',
    timeout: 600,
  )
endforeach
