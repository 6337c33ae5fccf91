croft-master(8)

# NAME

croft-master, croft-negotiator, croft-defrag, croft-startd, croft-keeper,
croft-porter, croft-pilot, croft-usher, croft-rsh, croft-anchor, croft-agent -
the daemons of a croft pool

# SYNOPSIS

*systemctl* start|restart|reload|stop *croft*

*systemctl* stop *croft-anchor*

# DESCRIPTION

*croft-master*
	Runs as root. Starts the daemons of *DAEMON_LIST*, and again when they die.
	It passes SIGHUP on to them. On SIGTERM it stops all but the keeper, so jobs
	run on. The next master replaces the keeper if that has been upgraded.

*croft-negotiator*
	One for the pool, as the user of *CONDOR_IDS*. Holds the queue, the history
	and the machines, and matches them. No other daemon listens on TCP.

*croft-defrag*
	One for the pool, as the same user. Chooses the machines that gather room
	for large jobs.

*croft-startd*
	On each machine, as the same user. Divides it into slots, advertises them,
	and applies the machine's policy.

*croft-keeper*
	On each machine, as root. Starts each job as its owner and in a cgroup,
	through a process named croft-shepherd, and keeps its result. On SIGTERM it
	evicts its jobs. If it is killed they run on, and the next keeper adopts
	them.

*croft-porter*
	No daemon: it runs before a job and after it, as the job's user, to fetch
	its inputs and deliver its outputs. It takes none of the options below.

*croft-pilot*
	No daemon either: it runs each job of a task, as the job's user. It starts
	the payload, serves it event ranges, and puts its outputs in place.

*croft-usher*
	Runs a job's actions, and on each node of an MPI job the commands that
	*mpirun* sends there.

*croft-rsh*
	Sends those commands, from inside the job, by way of the startds.

*croft-anchor*
	Runs as root, in the unit whose cgroup holds those of the jobs. On SIGTERM
	it stops the keeper.

*croft-agent*
	One for each user of a submit host, as that user. Writes their event logs
	and moves their files. *croft*(1) starts it, and the master brings it back.

# OPTIONS

All take the same as the master.

```
; generated
```

# FILES

The configuration, and by default the logs, the queue, the keys and the jobs'
scratch directories:

```
@confdir@/
@statedir@/
```

# SEE ALSO

*croft*(1), *croft_config*(5), and
```
@datadir@/doc/croft/install.md
```
