"""The commands' client of a gateway, with a count of the bytes that it sends."""

from reproof.cli.clients.gateway import GatewayClient
from reproof.shared.settings import Settings


class MeteredClient(GatewayClient):
    def __init__(self, user):
        url, token = user.env["REPROOF_GATEWAY_URL"], user.env["REPROOF_TOKEN"]
        super().__init__(Settings(home=user.home, gateway_url=url, token=token), [])
        self.sent = 0
        self._http.event_hooks["request"].append(self._count)

    def _count(self, request):
        self.sent += int(request.headers.get("content-length", 0))
