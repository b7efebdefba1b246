"""The tracers whose cost is measured, each made by a function of no arguments."""

import bolt


class Empty(bolt.Tracer):
    def start_rpc(self, rpc):
        pass

    def client_before_send(self, rpc):
        pass

    def client_received(self, rpc):
        pass

    def server_received(self, rpc):
        pass

    def server_send(self, rpc):
        pass


TRACERS = {"empty tracer": Empty}
