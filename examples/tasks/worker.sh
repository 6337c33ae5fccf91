#!/bin/sh
# A payload that draws event ranges. Here an event is a line of the input, and the work is to copy it.
while echo ready >&3 && read -r answer id first last file <&3 && [ "$answer" = range ]; do
    if sed -n "${first},${last}p;${last}q" "$file" >"range.$id"; then
        echo "done $id range.$id" >&3
    else
        echo "failed $id cannot read $file" >&3
    fi
done
