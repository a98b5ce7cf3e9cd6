"""The ways in which a team deploys a function. Each makes the calls, and leaves the source, that its tool would."""

import json
from itertools import count
from uuid import NAMESPACE_URL, uuid5

from lambda_drift_emulator.cloud.callers import ACCOUNT, REGION, Caller
from tests.oracle import settings
from tests.oracle.settings import (
    ABSORBED,
    ALIAS,
    ATTACHMENTS,
    CHOICES,
    CONFIGURATION,
    EXISTENCE,
    SECRET,
    TRIGGER,
    USUAL,
    VARIABLES,
)

FOLLOWING = 'sources: ["s3://states/apps/*"]\n'
TRUSTING = 'trusted_deployers: ["arn:aws:iam::*:role/release"]\n'
CODEDEPLOY = Caller("canary", via="codedeploy")


def _at_once():
    """The rest of a deploy that has nothing else to do."""


class Pipeline:
    """In `deploy` and `destroy`, `meanwhile` is called after the last write and before the source tells of it."""

    def __init__(self, function, caller):
        self.function, self.account, self.caller = function, function.account, caller
        self.intended = None
        """What the team means the function to be, or None while they mean it not to exist."""
        self.deploys = 0
        self.told_at = []
        """When each deploy's source told of it."""
        self.source = None
        """The SOURCE argument for what it published last."""

    @property
    def is_trusted(self):
        return self.caller.role == "release"

    @property
    def tells_at_once(self):
        """Whether the monitor learns of each deploy's source, and not only of the last one before a run."""
        return False

    def states_intent(self, setting):
        """Whether the monitor is shown the intended value itself, and not just a copy of the live one."""
        return False

    def copies(self, setting):
        """Whether the tool's state shows the monitor the intended value, and no refresh has replaced that."""
        return False

    def has_copied_live(self, setting):
        """Whether the tool's state holds the live value, whoever made that."""
        return False

    def can_deploy(self):
        """False where the tool would fail: it creates no function that exists, and updates none that is gone."""
        return self.function.exists == bool(self.intended)

    def has_function(self):
        """Whether its source names the function."""
        return bool(self.intended)

    def can_destroy(self):
        return bool(self.intended)

    def can_change(self, setting, value):
        """False where the tool would fail: it makes no attachment that exists, and updates none that is gone."""
        is_declared = (self.intended or USUAL)[setting] is not None
        return setting not in ATTACHMENTS or is_declared == (self.function.live[setting] is not None)

    def deploy(self, changes=None, meanwhile=_at_once):
        self.apply(changes)
        meanwhile()
        self._finish()
        self.told_at.append(self.account.clock.now())

    def apply(self, changes=None):
        """Makes the writes of a deploy whose source tells nothing yet."""
        before, self.intended = self.intended, (self.intended or USUAL) | (changes or {})
        self.deploys += 1
        self._begin("UPDATE" if before else "CREATE")
        if self.function.exists:
            self._update(before)
        else:
            self.function.create(self.caller, self.intended)
            if before and before[TRIGGER]:  # it has outlived its function
                self._write([TRIGGER])
        self._applied()

    def destroy(self, meanwhile=_at_once):
        before, self.intended = self.intended, None
        self.deploys += 1
        self._begin("DELETE")
        self.function.set(self.caller, {each: None for each in ATTACHMENTS if before[each] is not None})
        if self.function.exists:
            self.function.delete(self.caller)
        self._applied()
        meanwhile()
        self._finish()

    def _begin(self, operation):
        """Nothing has been written yet."""

    def _update(self, before):
        self._write([setting for setting in CHOICES if self.intended[setting] != before[setting]])

    def _write(self, names):
        """Lambda takes the variables only all together."""
        names = [*names, *VARIABLES] if set(names) & set(VARIABLES) else names
        self.function.set(self.caller, {setting: self.intended[setting] for setting in names})

    def _applied(self):
        """The last write has just been made."""

    def _finish(self):
        """The source tells of the deploy."""


class Script(Pipeline):
    """A release script with no source. It changes one variable by reading them all and writing them back."""

    def _write(self, names):
        self.function.set(self.caller, {setting: self.intended[setting] for setting in names})


class Stack(Pipeline):
    def __init__(self, function, *, sends_everything=False):
        super().__init__(function, Caller("ci", via="cloudformation"))
        self._sends_everything = sends_everything
        """Whether an update of the configuration repeats the members that have not changed."""
        self._numbers, self.stack, self.source = count(1), None, f"stack:{function.name}"

    def states_intent(self, setting):
        return setting not in ("code", SECRET)

    @property
    def is_trusted(self):
        """Nobody can pass for CloudFormation."""
        return True

    def roll_back(self, changes, meanwhile=_at_once):
        """Makes an update that fails after its writes, and undoes them."""
        before, self.intended = self.intended, self.intended | changes
        self.deploys += 1
        self._begin("UPDATE")
        self._update(before)
        meanwhile()
        attempted, self.intended = self.intended, before
        self.stack["StackStatus"] = "UPDATE_ROLLBACK_IN_PROGRESS"
        self._declare()
        self._update(attempted)
        self._applied()
        self._finish()

    def shift_alias(self, version, meanwhile=_at_once):
        """Makes an update in which CodeDeploy moves the alias, with a canary that lasts for `meanwhile`."""
        self.intended = self.intended | {ALIAS: version}
        self._begin("UPDATE")
        self.function.shift_traffic(CODEDEPLOY, version)
        meanwhile()
        self.function.set(CODEDEPLOY, {ALIAS: version})
        self._applied()
        self._finish()

    def clean_up(self, changes, meanwhile=_at_once):
        """Makes an update that spends `meanwhile` in its clean-up, after it has deleted what the template dropped."""

        def cleaning_up():
            self.stack["StackStatus"] = "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"
            meanwhile()
            self.stack["StackStatus"] = "UPDATE_IN_PROGRESS"

        self.deploy(changes, cleaning_up)

    def _begin(self, operation):
        if operation == "CREATE":
            name = self.function.name
            stack_id = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{name}/{next(self._numbers)}"
            self.stack = {"StackId": stack_id, "StackName": name, "StackResourceSummaries": []}
            self.account.stacks[stack_id], self._applied_resources = self.stack, {}
        member = {"CREATE": "CreationTime", "UPDATE": "LastUpdatedTime", "DELETE": "DeletionTime"}[operation]
        self.stack |= {"StackStatus": f"{operation}_IN_PROGRESS", member: self.account.clock.now()}
        if self.intended:
            self._declare()

    def _declare(self):
        resources = settings.as_cloudformation(self.function.name, self.intended)
        self.stack["TemplateBody"] = {
            "Resources": {
                _logical_id(each): {"Type": kind, "Properties": given} for each, (kind, given) in resources.items()
            }
        }

    def _write(self, names):
        is_repeated = self._sends_everything and set(names) & set(CONFIGURATION)
        super()._write([*names, *CONFIGURATION] if is_repeated else names)

    def _applied(self):
        """A resource's time moves only when the operation has changed it."""
        resources = settings.as_cloudformation(self.function.name, self.intended) if self.intended else {}
        name, earlier = (
            self.function.name,
            {each["LogicalResourceId"]: each for each in self.stack["StackResourceSummaries"]},
        )
        physical_ids = {
            EXISTENCE: name,
            TRIGGER: self.function.trigger_id,
            ALIAS: f"{settings.function_arn(name)}:live",
            settings.ROLE_POLICY: "app",
            settings.LOG_GROUP: settings.log_group(name),
            settings.RULE: name,
        }
        self.stack["StackResourceSummaries"] = [
            earlier[_logical_id(setting)]
            if self._applied_resources.get(setting) == resource
            else {
                "LogicalResourceId": _logical_id(setting),
                "ResourceType": resource[0],
                "PhysicalResourceId": physical_ids.get(setting, f"{name}-{setting}"),
                "ResourceStatus": "UPDATE_COMPLETE",
                "LastUpdatedTimestamp": self.account.clock.now(),
            }
            for setting, resource in resources.items()
        ]
        self._applied_resources = resources

    def _finish(self):
        self.stack["StackStatus"] = self.stack["StackStatus"].replace("IN_PROGRESS", "COMPLETE")
        if not self.intended:
            del self.account.stacks[self.stack["StackId"]]


def _logical_id(setting):
    return setting.title().replace("_", "")


class _Published(Pipeline):
    """Its source is imported from `folder` if there is one, and is otherwise an object that the monitor follows."""

    def __init__(self, function, caller, folder):
        super().__init__(function, caller)
        self.folder, self.key, self._serials = folder, f"apps/{function.name}", count(1)

    @property
    def tells_at_once(self):
        return bool(self.folder)

    def publish(self):
        text = json.dumps(self._document(next(self._serials)))
        if self.folder:
            self.source = self._save_files(text)
            self.account.command("import", self.source)
        else:
            self.account.objects[self.key], self.source = (self.account.clock.now(), text), f"s3://states/{self.key}"

    def _save_files(self, text):
        (self.folder / "source.json").write_text(text)
        return self.folder / "source.json"


class File(_Published):
    """A desired-state file, which is published ahead of the script that applies it."""

    def __init__(self, function, folder=None):
        super().__init__(function, Caller("ci", via="boto3"), folder)

    def states_intent(self, setting):
        return True

    def can_destroy(self):
        """`import` refuses a file that names no function."""
        return bool(self.intended) and not self.folder

    def _begin(self, operation):
        self.publish()

    def _document(self, serial):
        declared = settings.as_desired_file(self.function.name, self.intended) if self.intended else {"functions": {}}
        return {"version": 2, **declared}


class _Stateful(_Published):
    def __init__(self, function, caller, folder):
        super().__init__(function, caller, folder)
        self._copy = None
        """The live values as the tool last read or wrote them, or None if it knows of no function."""

    def copies(self, setting):
        return bool(self._copy and self.intended) and self._copy[setting] == self.intended.get(setting)

    def has_copied_live(self, setting):
        return bool(self._copy) and setting != EXISTENCE and self._copy[setting] == self.function.live[setting]

    def can_deploy(self):
        return bool(self.intended) or not self.function.exists

    def can_change(self, setting, value):
        return super().can_change(setting, value) and not (setting in ABSORBED and value is None)

    def refresh(self):
        self._read(self._copy)
        self.publish()

    def _read(self, managed):
        """Copies what is live, but no attachment that `managed` has no resource for."""
        unmanaged = {each: None for each in ATTACHMENTS if not managed or managed[each] is None}
        self._copy = self.function.live | unmanaged if managed and self.function.exists else None

    def _update(self, before):
        """It refreshes first, and so undoes hand edits, except of code and of what the configuration leaves to AWS."""
        live, wanted = self.function.live, self.intended
        left_alone = [each for each in (*ABSORBED, *ATTACHMENTS) if wanted[each] is None and before[each] is None]
        differing = [each for each in CHOICES if wanted[each] != (before if each == "code" else live)[each]]
        self._write([each for each in differing if each not in left_alone])

    def _applied(self):
        self._read(self.intended)

    def _finish(self):
        self.publish()

    def has_function(self):
        return bool(self._copy)

    def _resources(self):
        """Gives each resource's type, its arguments and what the provider has added to them."""
        if not self._copy:
            return []
        name = self.function.name
        computed = settings.computed_by_terraform(name, self._copy)
        resources = settings.as_terraform(name, self._copy | {"code": self.intended["code"]})
        return [(kind, arguments, computed.get(setting, {})) for setting, (kind, arguments) in resources.items()]


class Terraform(_Stateful):
    """In its files, the memory and the secret come from root variables, so only the state gives them."""

    def __init__(self, function, folder=None, *, role="ci", via="terraform"):
        super().__init__(function, Caller(role, via=via), folder)

    def states_intent(self, setting):
        return bool(self.folder) and setting not in ("code", "memory_size", SECRET)

    def _document(self, serial):
        resources = [
            {"mode": "managed", "type": kind, "name": "this", "instances": [{"attributes": arguments | computed}]}
            for kind, arguments, computed in self._resources()
        ]
        lineage = str(uuid5(NAMESPACE_URL, self.key))
        header = {"version": 4, "terraform_version": "1.15.5", "lineage": lineage}
        return header | {"serial": serial, "resources": resources}

    def _save_files(self, text):
        resources = dict(settings.as_terraform(self.function.name, self.intended).values()) if self.intended else {}
        if function := resources.get("aws_lambda_function"):
            function["memory_size"] = "${var.memory}"
            function["environment"][0]["variables"]["TOKEN"] = "${var.token}"
        blocks = {
            "variable": {"memory": {}, "token": {}},
            "resource": {kind: {"this": each} for kind, each in resources.items()},
        }
        (self.folder / "main.tf.json").write_text(json.dumps(blocks))
        (self.folder / "terraform.tfstate").write_text(text)
        return self.folder


class Pulumi(_Stateful):
    """Its secret is encrypted, and anew each time that the state is written."""

    def __init__(self, function, folder=None, *, role="ci", via="pulumi"):
        super().__init__(function, Caller(role, via=via), folder)

    def copies(self, setting):
        return setting != SECRET and super().copies(setting)

    def _document(self, serial):
        resources = [{"urn": self._urn("pulumi:pulumi:Stack")}]
        for kind, arguments, computed in self._resources():
            inputs = _as_pulumi(arguments)
            if kind == "aws_lambda_function":
                secret = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}
                inputs["environment"]["variables"]["TOKEN"] = secret | {"ciphertext": f"v1:{serial}"}
                inputs["name"] = inputs.pop("functionName")
                # A refresh rewrites only the inputs that the program declares.
                declared = _as_pulumi(settings.as_terraform(self.function.name, self.intended)[EXISTENCE][1])
                inputs = {key: value for key, value in inputs.items() if key in (*declared, "name")}
            elif kind == "aws_lambda_permission":
                inputs["function"] = inputs.pop("functionName")
            _, module, name = kind.split("_", 2)
            name = _camel_case(name)
            urn = self._urn(f"aws:{module}/{name}:{name[0].upper()}{name[1:]}")
            resources.append({"urn": urn, "inputs": inputs, "outputs": inputs | _as_pulumi(computed)})
        return {"version": 3, "deployment": {"resources": resources}}

    def _urn(self, kind):
        return f"urn:pulumi:prod::{self.function.name}::{kind}::this"


def _as_pulumi(attributes):
    """Spells names in camel case, and a block that comes once as a plain object."""
    return {
        _camel_case(name): _as_pulumi(value[0]) if _is_block(value) else value for name, value in attributes.items()
    }


def _is_block(value):
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)


def _camel_case(name):
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
