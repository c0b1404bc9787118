"""A Temporal client through which no exception's text can reach a workflow's history."""

import dataclasses

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.failure.v1 import Failure
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client, TLSConfig
from temporalio.common import SearchAttributeKey
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import DefaultFailureConverter, PayloadConverter
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError

from infra.settings import StorageSettings
from models.failures import Problem
from models.jobs import OUTCOME_ATTRIBUTE

WORKSPACE = SearchAttributeKey.for_keyword("Workspace")
WORK_KIND = SearchAttributeKey.for_keyword("WorkKind")
OUTCOME = SearchAttributeKey.for_keyword(OUTCOME_ATTRIBUTE)


class RedactingFailureConverter(DefaultFailureConverter):
    """Keeps the kind of a failure, and drops its message, stack and causes."""

    def to_failure(
        self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure
    ) -> None:
        super().to_failure(exception, payload_converter, failure)
        failure.message = type(exception).__name__
        failure.ClearField("stack_trace")
        failure.ClearField("cause")


CONVERTER = dataclasses.replace(pydantic_data_converter, failure_converter_class=RedactingFailureConverter)


async def connect(address: str, settings: StorageSettings) -> Client:
    try:
        return await Client.connect(
            address,
            namespace=settings.temporal_namespace,
            api_key=settings.temporal_api_key.get_secret_value() if settings.temporal_api_key else None,
            tls=_tls(settings),
            data_converter=CONVERTER,
            runtime=Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(filter="ERROR"))),
        )
    except RuntimeError:
        raise Problem(f"Temporal does not answer at {address}. Check TEMPORAL_ADDRESS.") from None


def _tls(settings: StorageSettings) -> TLSConfig | bool:
    certificate, key = settings.temporal_tls_cert, settings.temporal_tls_key
    if not certificate and not key:
        return settings.temporal_tls or settings.temporal_api_key is not None
    if not (certificate and key and certificate.is_file() and key.is_file()):
        raise Problem("TEMPORAL_TLS_CERT and TEMPORAL_TLS_KEY should both name files.")
    return TLSConfig(client_cert=certificate.read_bytes(), client_private_key=key.read_bytes())


async def register_search_attribute(client: Client) -> None:
    """Adds the missing search attributes. On Temporal Cloud they have to be added in its console."""
    operator, namespace = client.operator_service, client.namespace
    try:
        known = await operator.list_search_attributes(ListSearchAttributesRequest(namespace=namespace))
        if missing := {key.name for key in (WORKSPACE, WORK_KIND, OUTCOME)} - set(known.custom_attributes):
            attributes = dict.fromkeys(missing, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
            await operator.add_search_attributes(
                AddSearchAttributesRequest(namespace=namespace, search_attributes=attributes)
            )
    except RPCError as error:
        if error.status.name == "NOT_FOUND":
            raise Problem(f"Temporal has no namespace {namespace}. Check TEMPORAL_NAMESPACE.") from None
        if error.status.name not in {"PERMISSION_DENIED", "UNIMPLEMENTED", "ALREADY_EXISTS"}:
            raise
