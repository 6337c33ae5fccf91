executable('twin', 'twin.c', dependencies: classad)
