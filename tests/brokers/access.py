"""Users of Apache Kafka whose permissions its authorizer enforces."""

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from rig.local_kafka import PASSWORD, unique
from tests.support import wait_for

AS_IN_THE_MANUAL = {
    "TOPIC": ["READ", "WRITE", "CREATE", "DELETE", "ALTER", "DESCRIBE_CONFIGS", "ALTER_CONFIGS"],
    "GROUP": ["READ"],
    "TRANSACTIONAL_ID": ["WRITE"],
}


class User:
    """May do what the manual asks for, to all that begins with a prefix of its own."""

    def __init__(self, kafka):
        self._admin = kafka.admin
        self.prefix = unique("t")
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096)
        account = UserScramCredentialUpsertion(self.prefix, scram, PASSWORD.encode())
        self._admin.alter_user_scram_credentials([account])[self.prefix].result()
        self.login = {
            "bootstrap.servers": kafka.sasl_address,
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "SCRAM-SHA-256",
            "sasl.username": self.prefix,
            "sasl.password": PASSWORD,
        }
        self._add("ALLOW", "PREFIXED", [(each, kind, "") for kind, all in AS_IN_THE_MANUAL.items() for each in all])

    def deny(self, *rules, pattern="LITERAL"):
        """Each rule is an operation, a type of resource, and what follows the prefix in its name."""
        self._add("DENY", pattern, rules)

    def _add(self, verdict, pattern, rules):
        who = f"User:{self.prefix}"
        bindings = [
            AclBinding(kind, self.prefix + rest, pattern, who, "*", operation, verdict)
            for operation, kind, rest in rules
        ]
        for future in self._admin.create_acls(bindings).values():
            future.result()
        mine = AclBindingFilter("ANY", None, "ANY", who, None, "ANY", "ANY")
        wait_for(lambda: set(bindings) <= set(self._admin.describe_acls(mine).result()))
