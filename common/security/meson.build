common_sources += files('access.c', 'account.c', 'keyring.c', 'role.c', 'token.c')
