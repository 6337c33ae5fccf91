protocol = custom_target(
  'protocol',
  input: 'croft.proto',
  output: ['croft.pb-c.c', 'croft.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

common_sources += protocol
common_sources += files(
  'channel.c',
  'client.c',
  'connection.c',
  'decode.c',
  'dial.c',
  'encode.c',
  'frame.c',
  'gate.c',
  'link.c',
  'listener.c',
  'local_socket.c',
  'route.c',
  'tcp.c',
  'tls.c',
  'wire.c',
)
