# Cross-compiles for aarch64 with Debian's gcc-aarch64-linux-gnu and qemu-user-static:
#
#   tests/package/sysroot.sh build/sysroot
#   cmake -B build/aarch64 -DCMAKE_TOOLCHAIN_FILE="$PWD/tests/package/aarch64.cmake" \
#         -DSTILE_SYSROOT="$PWD/build/sysroot" -DBUILD_TESTING=OFF
#   cmake --build build/aarch64 --target package

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES STILE_SYSROOT)
set(CMAKE_FIND_ROOT_PATH "${STILE_SYSROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

find_program(STILE_EMULATOR NAMES qemu-aarch64-static qemu-aarch64)
set(CMAKE_CROSSCOMPILING_EMULATOR "${STILE_EMULATOR}" -L /usr/aarch64-linux-gnu
    -E "LD_LIBRARY_PATH=${STILE_SYSROOT}/usr/lib/aarch64-linux-gnu:${STILE_SYSROOT}/lib/aarch64-linux-gnu")
