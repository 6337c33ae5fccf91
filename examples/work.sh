#!/bin/sh
# Stands in for real work: takes $1 seconds.
sleep "$1"
echo "Worked for $1 s in $_CONDOR_SLOT with $OMP_NUM_THREADS cores."
