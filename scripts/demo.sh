# shellcheck shell=bash
# What scripts/run and scripts/shop share: running programs on loopback until Ctrl-C, among them a
# three-member group. Source it after common.sh. Each program has NAME.log and NAME.pid in $data.

IDS=(a b c)
RESTART_DELAY_S=5
START_LIMIT_S=60

# A shell may have these for another group, and the programs here would take them.
unset HOLDFAST_{SERVER,LOGIN,SECRET_FILE,PASSWORD_FILE} "${!HOLDFAST_TLS_@}"

bin=${HOLDFAST_BUILD:-$ROOT/build}/bin
data=
ports=(7379 7380 7381)
names=()
declare -A address kind starter pid restart_at

refuse() {
    echo "$0: $*; see --help" >&2
    exit 2
}

# parse_option NAME VALUE: the options that both scripts have. Each defines usage().
parse_option() {
    case $1 in
    --ports)
        [[ ${2:-} =~ ^[0-9]+,[0-9]+,[0-9]+$ ]] || refuse "--ports takes three ports, as A,B,C"
        IFS=, read -ra ports <<<"$2"
        ;;
    --data)
        data=${2:-}
        [[ $data ]] || refuse "--data takes a directory"
        ;;
    -h | --help)
        usage
        exit
        ;;
    *) refuse "unknown argument $1" ;;
    esac
}

# A path as the user can type it from here.
typed() {
    printf %q "${1#"$PWD"/}"
}

listens() {
    (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# check_ports OPTION PORT...
check_ports() {
    local port
    for port in "${@:2}"; do
        if listens "$port"; then
            fail "port $port is in use: stop what listens there, or choose others with $1"
        fi
    done
}

# ---- Programs ----

start() {
    "${starter[$1]}" "$1" >>"$data/$1.log" 2>&1 &
    pid[$1]=$!
    echo $! >"$data/$1.pid"
}

# keep_running KIND NAME FUNCTION: the function is given the name, and must exec the program.
keep_running() {
    names+=("$2")
    kind[$2]=$1
    starter[$2]=$3
    start "$2"
}

stop_all() {
    trap '' INT TERM HUP
    local name
    for name in "${!pid[@]}"; do
        # A program that somebody froze must wake to stop. No other is sent SIGCONT, which can hang
        # the leak check of one that is exiting.
        [[ $(cut -d ' ' -f 3 "/proc/${pid[$name]}/stat" 2>/dev/null) != T ]] || kill -CONT "${pid[$name]}"
        kill -TERM "${pid[$name]}" 2>/dev/null || true
        rm -f "$data/$name.pid"
    done
    wait
}

# Restarts a program that somebody killed. One that failed by itself would only fail again.
tend() {
    local name=$1 what="${kind[$1]} $1" status=0
    if [[ ! -v pid[$name] ]]; then
        ((SECONDS >= ${restart_at[$name]})) || return 0
        start "$name"
        echo "${what^} is running again."
    elif ! kill -0 "${pid[$name]}"; then
        wait "${pid[$name]}" || status=$?
        unset "pid[$name]"
        rm -f "$data/$name.pid"
        if ((status != 0 && status != 128 + 9 && status != 128 + 15)); then
            fail "$what failed with status $status: $(tail -n 1 "$data/$name.log")" 2>&3
        fi
        restart_at[$name]=$((SECONDS + RESTART_DELAY_S))
        echo "${what^} is down. It will be started again in $RESTART_DELAY_S s."
    fi
}

# Standard error is set aside here, or bash would report each killed program in its own words.
tend_all() {
    local name
    sleep 0.1
    for name in "${names[@]}"; do
        tend "$name"
    done
} 3>&2 2>/dev/null

# wait_for NAME COMMAND...: until the command succeeds, which shows that the program serves.
wait_for() {
    local deadline=$((SECONDS + START_LIMIT_S))
    until tend_all; "${@:2}"; do
        ((SECONDS < deadline)) || fail "${kind[$1]} $1 does not serve; its log is $data/$1.log"
    done
}

tend_for_ever() {
    while true; do
        tend_all
    done
}

# ---- The group ----

run_member() {
    exec "$bin/holdfast-server" --id "$1" --data "$data/$1" --listen "${address[$1]}" \
        --members "a=${address[a]},b=${address[b]},c=${address[c]}"
}

member_serves() {
    local status=0
    "$bin/holdfast" --server "${address[$1]}" ttl greeting &>/dev/null || status=$?
    ((status <= 1)) # "Not found" is an answer too.
}

# Takes $data for this run, starts the members, and waits until they serve.
start_group() {
    check_ports "--ports A,B,C" "${ports[@]}"
    mkdir -p "$data"
    exec 4<"$data"
    flock --nonblock 4 ||
        fail "another group is running in $data: stop it, or choose another with --data"
    trap stop_all EXIT
    trap 'exit 0' INT TERM HUP

    local i id
    for i in "${!IDS[@]}"; do
        address[${IDS[i]}]=127.0.0.1:${ports[i]}
    done
    for id in "${IDS[@]}"; do
        keep_running member "$id" run_member
    done
    for id in "${IDS[@]}"; do
        wait_for "$id" member_serves "$id"
    done
}

member_addresses() {
    echo "${address[a]},${address[b]},${address[c]}"
}

primary_id() {
    "$bin/holdfast" --server "$(member_addresses)" status --json |
        sed -n 's/.*"primary": *"\([^"]*\)".*/\1/p'
}
