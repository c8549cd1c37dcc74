"""A script for Linux: `no_sockets.py COMMAND...` becomes that command, unable to open a socket.

It installs a seccomp filter, which the command inherits and cannot remove. Unlike a network
namespace, a filter needs no privilege, works inside containers, and covers Unix sockets too.
The script imports nothing from the rest of the package.
"""

import ctypes
import errno
import os
import struct
import sys

# For each processor: its name in <linux/audit.h>, and the number of the system call `socket`.
_PROCESSORS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP = 425  # A ring could open a socket without that system call.
_FIRST_X32_CALL = 0x40000000

# From <linux/filter.h>, <linux/seccomp.h> and <linux/prctl.h>.
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL_OFFSET, _PROCESSOR_OFFSET = 0, 4
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_SET_SECCOMP, _SET_NO_NEW_PRIVILEGES, _FILTER_MODE = 22, 38, 2


def main() -> None:
    processor, socket = _PROCESSORS[os.uname().machine]
    # An instruction, how many to skip if its test holds, how many if not, and its operand.
    instructions = [
        (_LOAD, 0, 0, _PROCESSOR_OFFSET),
        (_JUMP_IF_EQUAL, 0, 5, processor),
        (_LOAD, 0, 0, _CALL_OFFSET),
        (_JUMP_IF_AT_LEAST, 3, 0, _FIRST_X32_CALL),
        (_JUMP_IF_EQUAL, 2, 0, socket),
        (_JUMP_IF_EQUAL, 1, 0, _IO_URING_SETUP),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _FAIL | errno.EACCES),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *i) for i in instructions))
    program = ctypes.create_string_buffer(
        struct.pack("HP", len(instructions), ctypes.addressof(code))
    )
    _prctl(_SET_NO_NEW_PRIVILEGES, 1, 0)
    _prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(program))
    os.execv(sys.argv[1], sys.argv[1:])


def _prctl(*arguments: int) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0))):
        raise OSError(ctypes.get_errno(), "the system refuses a seccomp filter")


if __name__ == "__main__":
    main()
