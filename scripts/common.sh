# shellcheck shell=bash disable=SC2034
# What the scripts share: installing Debian's packages, and building. Source it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# What the programs need, and what the example shop, the C tests, the load generator and other
# checks need besides.
PROGRAM_PACKAGES=(build-essential cmake ninja-build pkg-config libuv1-dev liblmdb-dev
    libprotobuf-c-dev protobuf-c-compiler libxxhash-dev libssl-dev libjansson-dev libhiredis-dev
    liblua5.1-0-dev lua-bitop-dev lua-cjson-dev libinih-dev libsystemd-dev libmicrohttpd-dev)
EXAMPLE_PACKAGES=(libsodium-dev libcurl4-openssl-dev)
ALL_BUILD_PACKAGES=("${PROGRAM_PACKAGES[@]}" "${EXAMPLE_PACKAGES[@]}" libcmocka-dev libnghttp2-dev)
PACKAGING_PACKAGES=(dpkg-dev file)
LINT_PACKAGES=(git clang-format clang-tidy python3-flake8 python3-mypy shellcheck)
FUZZ_PACKAGES=(clang libclang-rt-dev)

# These flags halve the time to compile, and reports still have their line numbers.
SANITIZER_OPTIONS=(-DHOLDFAST_SANITIZE=ON "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1")

fail() {
    echo "$0: $*" >&2
    exit 1
}

is_installed() {
    dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# require_packages PACKAGE...: says which are missing, and installs them.
require_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. Debian's names for what is needed: $*"
        return
    fi

    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Missing packages: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            fail "there is no sudo to install them with; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing them with apt-get."
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null ||
        fail "apt-get could not install: ${missing[*]}"
}

# require_daemons PACKAGE...: each has a program and a service of its name. Debian starts the service,
# so that of a package which is installed here is stopped and disabled again.
require_daemons() {
    local name as_root=()
    ((EUID == 0)) || as_root=(sudo)
    for name in "$@"; do
        ! PATH=$PATH:/usr/sbin command -v "$name" >/dev/null || continue
        require_packages "$name"
        is_installed "$name" || continue
        "${as_root[@]}" /usr/sbin/invoke-rc.d --quiet "$name" stop
        "${as_root[@]}" /usr/sbin/update-rc.d "$name" disable
    done
}

# require_from_conda_forge DIRECTORY PROGRAM PACKAGE...: installs them there, unless it has PROGRAM.
require_from_conda_forge() {
    [[ ! -x $1/bin/$2 ]] || return 0
    echo "Installing conda-forge's ${*:3} in $1"
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:3}"
}

# configure DIRECTORY [CMAKE-OPTION...]. CMake remembers options, so each one that any script sets
# is given its default here first. HOLDFAST_WERROR=ON in the environment makes warnings errors.
configure() {
    CMAKE_GENERATOR=Ninja cmake -S "$ROOT" -B "$1" --log-level=WARNING -DHOLDFAST_TESTS=ON \
        -DHOLDFAST_SANITIZE=OFF -DHOLDFAST_EXAMPLES=OFF \
        -DHOLDFAST_WERROR="${HOLDFAST_WERROR:-OFF}" "${@:2}" >/dev/null ||
        fail "CMake could not configure $1"
}

# make_targets DIRECTORY [TARGET...]. One that was configured by hand may use Make and not Ninja.
make_targets() {
    cmake --build "$1" --parallel "$(nproc)" -- --quiet "${@:2}" || fail "the build failed"
}

# compile DIRECTORY [CMAKE-OPTION...]
compile() {
    echo "Building in ${1#"$PWD"/}"
    configure "$@"
    make_targets "$1"
}

# build [DIRECTORY [CMAKE-OPTION...]]: builds everything, in build/ unless told otherwise.
build() {
    require_packages "${ALL_BUILD_PACKAGES[@]}"
    compile "${1:-$ROOT/build}" -DHOLDFAST_EXAMPLES=ON "${@:2}"
}

# Builds the server, the library and the tool alone, in build/.
build_programs() {
    require_packages "${PROGRAM_PACKAGES[@]}"
    compile "$ROOT/build" -DHOLDFAST_TESTS=OFF
}
