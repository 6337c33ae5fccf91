queue_sources += files('inputs.c', 'ledger.c', 'overlay.c', 'products.c', 'shelf.c', 'spec.c', 'task.c')
