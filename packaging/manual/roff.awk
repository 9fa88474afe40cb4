# Turns one --help into roff: that of `command`, or of the whole program if that is empty.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

function end_block() {
    if (block == "example")
        print ".EE\n.RE"
    block = ""
}

# Two spaces part an entry from its meaning, but only one if the entry is long.
function print_entry(text,    end) {
    if (match(text, /  /))
        end = RSTART
    else if (match(text, /^--[^ ]+( [^ ]*[A-Z|][^ ]*)?/) || match(text, /^[^ ]+( [^ a-z]+)*/))
        end = RLENGTH + 1
    print ".TP\n.B " escaped(substr(text, 1, end - 1))
    text = substr(text, end)
    sub(/^ +/, "", text)
    if (text != "")
        print escaped(text)
    block = "list"
}

sub(/^Usage: /, "") {
    if (command == "")
        print ".SH SYNOPSIS\n.B " escaped($0) "\n.SH DESCRIPTION"
    else
        print ".SS " escaped($0)
    next
}

# Every command's help ends alike, and the program's own has said it.
command != "" && /^Options of every command/ { exit }

/^$/ { end_block(); next }

/^(Commands|Options):$/ {
    if (command == "")
        print ".SH " toupper(substr($0, 1, length($0) - 1))
    next
}

block == "example" || /^  holdfast/ {
    if (block != "example")
        print ".RS\n.EX"
    block = "example"
    print escaped(substr($0, 3))
    next
}

/^  [^ ]/ { print_entry(substr($0, 3)); next }

{
    if (block == "" || (block == "list" && !/^ /)) {
        print ".PP"
        block = "text"
    }
    sub(/^ +/, "")
    print escaped($0)
}

END { end_block() }
