protocol = custom_target(
  'protocol',
  input: 'croft.proto',
  output: ['croft.pb-c.c', 'croft.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

common_sources += protocol
common_sources += files(
  'client.c',
  'connection.c',
  'decode.c',
  'encode.c',
  'frame.c',
  'link.c',
  'listener.c',
  'local_socket.c',
  'wire.c',
)
