common_sources += custom_target(
  'transfer-proto',
  input: 'transfer.proto',
  output: ['transfer.pb-c.c', 'transfer.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

common_sources += files('call.c', 'cargo.c', 'line.c', 'receiver.c', 'sender.c', 'staging.c')
