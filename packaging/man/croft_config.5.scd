croft_config(5)

# NAME

croft_config - the configuration of a croft pool

# SYNOPSIS

```
@confdir@/croft_config
@confdir@/config.d/
```

# DESCRIPTION

The language is HTCondor's. A line *NAME = text* sets a knob, and a later line
wins. *$(NAME)* stands for a knob's value. *STARTD.NAME = text* sets it for one
daemon. A line that starts with *#* is a comment, and one that ends in a
backslash goes on with the next.

The main file is read first, then the files in *LOCAL_CONFIG_DIR* in the order
of their names, then *LOCAL_CONFIG_FILE*. *croft config-val --verbose* _KNOB_
shows a value and the lines that set it. *croft reconfig* applies a change.

# KNOBS

Any other name is an ordinary macro. A number may be written as an expression.

; generated

# SEE ALSO

*croft*(1), *croft-master*(8). The whole language, and a policy to start from:
```
@datadir@/doc/croft/configuration.md
@datadir@/croft/config.d/
```
