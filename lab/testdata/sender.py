"""Keeps sending persistent messages to a broker by STOMP, and prints the name of each that it acknowledges.

usage: sender.py ADDRESS PREFIX
"""

import itertools
import socket
import sys
import time


def main(address: str, prefix: str) -> None:
    names = (f"{prefix}-{number}" for number in itertools.count())
    while True:
        try:
            # A broker whose storage hangs may answer long after, and that answer counts.
            with socket.create_connection((address, 61613), timeout=2) as broker:
                broker.settimeout(None)
                # A host that has lost power says nothing. Once it is back, it answers a keep-alive with a reset.
                broker.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 5)
                broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 5)
                broker.sendall(b"CONNECT\naccept-version:1.0\n\n\0")
                broker.recv(4096)
                for name in names:
                    broker.sendall(f"SEND\ndestination:orders\ndestination-type:ANYCAST\npersistent:true\nreceipt:1\n\n{name}\0".encode())
                    if b"RECEIPT" not in broker.recv(4096):
                        break
                    print(name, flush=True)
                    time.sleep(0.5)
        except OSError:
            pass
        time.sleep(1)


main(*sys.argv[1:])
