test('proxy-stream', executable('stream', 'stream.c', dependencies: [proxy_internals, cmocka]))
test(
  'proxy-user-names',
  executable('user_names', 'user_names.c', dependencies: [proxy_internals, cmocka]),
)
test('proxy-frozen', executable('frozen', 'frozen.c', dependencies: [proxy_internals, cmocka]))
