"""Schemathesis sends every admin route valid and invalid requests. FUZZ_EXAMPLES sets how many of each."""

import asyncio
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.admin.client import operator
from tests.admin.routes import ADMIN, admin_routes, is_address, schema
from tests.admin.victim import furnished

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
CHECKS = [schemathesis.checks.not_a_server_error, content_type_conformance, response_schema_conformance]


def tamed(value, stand_in):
    """No generated address reaches the product, which might call it."""
    if isinstance(value, list):
        return [tamed(item, stand_in) for item in value]
    if isinstance(value, dict):
        return {
            key: stand_in if is_address(str(key)) else tamed(item, stand_in) for key, item in value.items()
        }
    return value


def fuzz(operation, mode, victim, known, token):
    statuses = []

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def send(case):
        case.body = tamed(case.body, known["url"])
        case.path_parameters |= {name: known[name] for name in case.path_parameters if name in known}
        case.cookies, case.headers = {}, {}
        response = case.call(
            victim.install.url, headers={"Authorization": f"Bearer {token}"}, allow_redirects=False
        )
        case.validate_response(response, checks=CHECKS)
        statuses.append(response.status_code)

    send()
    return statuses


@pytest.mark.timeout(900)  # it grows with the route table
@pytest.mark.slow
async def test_no_generated_request_gets_a_server_error_or_an_undeclared_reply(install):
    victim, api = await furnished(install), schemathesis.openapi.from_dict(schema())
    token = (await operator(install)).token
    routes = [r for r in admin_routes() if not r.calls_outside and str(r) != f"DELETE {ADMIN}/session"]
    statuses = []

    for route in sorted(routes, key=lambda route: (route.method == "DELETE", -len(route.path))):
        takes_input = route.body_shape or any(
            p["in"] == "query" for p in route.operation.get("parameters", ())
        )
        for mode in list(GenerationMode) if takes_input else [GenerationMode.POSITIVE]:
            operation = api[route.path][route.method]
            statuses += await asyncio.to_thread(fuzz, operation, mode, victim, victim.aim(route), token)

    print(len(statuses), "requests to", len(routes), "routes")
    assert {200, 201, 409, 422} <= set(statuses)
