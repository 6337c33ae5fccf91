#!/bin/bash
#METAQ NODES 2
#METAQ MIN_WC_TIME 1:00
#METAQ PROJECT example.hello

srun --nodes=2 --ntasks=2 hostname
