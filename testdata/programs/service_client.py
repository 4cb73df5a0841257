"""Sends the node service requests that iotrace never would, and prints the readable text of its replies.

Usage: service_client.py SOCKET REQUEST...    A request is JSON, or JSON@PID or JSON@FILE to attach a descriptor.
"""
import os
import re
import socket
import struct
import sys

conn = socket.socket(socket.AF_UNIX)
conn.connect(sys.argv[1])
for request in sys.argv[2:]:
    body, _, target = request.encode().partition(b"@")
    attached = []
    if target:
        attached = [os.pidfd_open(int(target)) if target.isdigit() else os.open(target, os.O_RDONLY)]
    socket.send_fds(conn, [struct.pack(">I", len(body)) + body], attached)
conn.shutdown(socket.SHUT_WR)
print(b"\n".join(re.findall(rb"[ -~]{4,}", conn.makefile("rb").read())).decode())
