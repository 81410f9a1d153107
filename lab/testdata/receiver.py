"""Prints the body of each message that a broker holds. A message of its own marks the end of the queue.

usage: receiver.py ADDRESS
"""

import socket
import sys


def main(address: str) -> None:
    with socket.create_connection((address, 61613), timeout=60) as broker:
        broker.sendall(b"CONNECT\naccept-version:1.0\n\n\0")
        broker.recv(4096)
        broker.sendall(b"SEND\ndestination:orders\ndestination-type:ANYCAST\npersistent:true\n\nend\0")
        broker.sendall(b"SUBSCRIBE\ndestination:orders\nsubscription-type:ANYCAST\nack:auto\n\n\0")
        received = b""
        while b"\n\nend\0" not in received:
            if not (more := broker.recv(65536)):
                sys.exit(f"the broker hung up after {received[-500:]!r}")
            received += more
    for frame in received.split(b"\0"):
        print(frame.partition(b"\n\n")[2].decode())


main(*sys.argv[1:])
