"""`Operator.tokens`: bearer tokens for the HTTP API and the console."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from wakeline.client.swarm import Swarm
from wakeline.client.views import moment_or_none
from wakeline.errors import NotFound
from wakeline.store import meta, tokens
from wakeline.text import cite
from wakeline.timestamps import moment, ms
from wakeline_contracts.base import Written

SIGN_IN_LINK_SECONDS = 600
SIGN_IN_SECONDS = 30 * 86_400


class TokenView(Written):
    id: str
    agent: str
    created_at: datetime
    label: str
    expires_at: datetime | None = None


class NewToken(TokenView):
    token: str = Field(repr=False, description="The secret. Only its hash is stored.")


class Tokens:
    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    def create(self, agent: str, label: str = "", *, seconds: float | None = None) -> NewToken:
        """Make a token. The result is the only place where its secret can ever be read.

        Args:
            agent: Whom it speaks as. The operator's also opens the console.
            label: A note, to tell tokens apart.
            seconds: How long it is valid. Default: until it is revoked.

        Raises:
            NotFound: There is no such agent.
        """
        lifetime = None if seconds is None else ms(seconds)
        token, grant = tokens.create(self._swarm.store, self._swarm.address(agent), label, lifetime)
        return NewToken(token=token, **dict(_view(grant)))

    def sign_in_link(self, console_url: str) -> str:
        """Return a link that opens the console as the operator. It expires in 10 minutes, since it ends up in logs."""
        swarm = self._swarm
        token, _ = tokens.create(swarm.store, swarm.operator, "sign-in link", ms(SIGN_IN_LINK_SECONDS), is_link=True)
        return f"{console_url.rstrip('/')}/login?token={token}"

    def sign_in(self, token: str) -> NewToken | None:
        """Trade one of the operator's tokens for a sign-in, which opens only the console. None for any other token.

        It lasts 30 days, or until it or that token is revoked. Only a link's may outlast the token's own expiry.
        """
        store = self._swarm.store
        given = tokens.find(store, token)
        if given is None or given.made_from or not self._swarm.is_operator(given.agent):
            return None
        lifetime = ms(SIGN_IN_SECONDS)
        if given.expires_at and not given.is_link:
            lifetime = min(lifetime, given.expires_at - meta.now(store))
        secret, grant = tokens.create(store, given.agent, "console", lifetime, made_from=given.id)
        return NewToken(token=secret, **dict(_view(grant)))

    def list(self) -> Sequence[TokenView]:
        """Return every token, by agent and then by age."""
        return [_view(grant) for grant in tokens.grants(self._swarm.store)]

    def find(self, token: str, *, is_sign_in: bool = False) -> TokenView | None:
        """Return what a secret stands for; None if it is unknown or revoked, or is not of the kind asked for."""
        grant = tokens.find(self._swarm.store, token)
        return _view(grant) if grant and (grant.made_from is not None) == is_sign_in else None

    def revoke(self, which: str) -> Sequence[str]:
        """Revoke one token by its id, or all of an agent's by its name. It takes effect at once.

        Returns:
            The ids of those revoked.

        Raises:
            NotFound: No token matches.
        """
        agent = self._swarm.spelling(which)
        ids = [view.id for view in self.list() if view.id == which or view.agent == agent]
        if not ids:
            # Clipped, in case a secret was pasted in place of its id.
            raise NotFound(f"No token matches {cite(which[:16])}; `wakeline token list` shows their ids.")
        tokens.revoke(self._swarm.store, ids)
        return ids

    def webhook_secret(self) -> str:
        """Return the secret that signs webhooks which have no `webhook_secret` of their own."""
        return tokens.webhook_secret(self._swarm.store)


def _view(grant: tokens.Grant) -> TokenView:
    return TokenView(
        id=grant.id,
        agent=grant.agent,
        created_at=moment(grant.created_at),
        label=grant.label,
        expires_at=moment_or_none(grant.expires_at),
    )
