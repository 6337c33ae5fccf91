croft(1)

# NAME

croft - submit, watch and simulate the jobs of a batch pool

# SYNOPSIS

*croft* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

# DESCRIPTION

croft is a batch pool for computing farms. It reads HTCondor's configuration,
submit files and ClassAds.

Options take one dash or two, and any unambiguous start of their name. Every
command takes *--config* _FILE_, the main configuration file, and *--help*.

# COMMANDS

; generated

# ENVIRONMENT

*CROFT_CONFIG*, *CONDOR_CONFIG*
	The main configuration file, unless *--config* names one.

*\_CONDOR\_<KNOB>*
	Sets that knob, over all files.

# FILES

```
@datadir@/croft/metaq/launch.sh
```

A METAQ job script sources this in place of x/launch.sh, to have *croft bundle*
work through its tree.

# EXIT STATUS

0 for success, 1 for a failure or refused input, 2 for wrong usage.

# SEE ALSO

*croft_config*(5), *croft-master*(8), and the manual in
```
@datadir@/doc/croft
```
