//! A policy as people write it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Policy, PolicyError, TcbStatus};

const VERSION: u64 = 1;

const FIELD_NAMES: &str = "version, platform, mrSigner, mrEnclaves, productId, minSvn, \
    acceptedTcbStatuses, acceptedAdvisories, minEvaluationNumber, platformIds, approvalKeys \
    and approval";

impl Policy {
    /// Reads a policy in UTF-8. An unknown field is an error, since a typo would otherwise unpin it.
    pub fn from_json(json: &[u8]) -> Result<Self, PolicyError> {
        let fields: Fields = serde_json::from_slice(json)
            .map_err(|error| PolicyError::new(format!("the policy is not valid JSON: {error}")))?;
        fields.try_into()
    }
}

/// Untyped at first, so that the version is judged before anything else and errors name a field.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a policy object")]
pub(super) struct Fields {
    version: Value,
    platform: Value,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    mr_signer: Option<Value>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    mr_enclaves: Option<Value>,
    #[serde(skip_serializing_if = "Value::is_null")]
    product_id: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    min_svn: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    accepted_tcb_statuses: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    accepted_advisories: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    min_evaluation_number: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    platform_ids: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    approval_keys: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    approval: Value,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

impl TryFrom<Fields> for Policy {
    type Error = PolicyError;

    fn try_from(fields: Fields) -> Result<Self, PolicyError> {
        let version = typed("version", fields.version)?.unwrap_or(VERSION);
        if version != VERSION {
            return Err(PolicyError::new(format!(
                "the policy has version {version} and this release reads version {VERSION}; \
                 upgrade PingPong"
            )));
        }
        if let Some(name) = fields.unknown.keys().next() {
            return Err(PolicyError::new(format!(
                "the policy has an unknown field `{name}`; the fields are {FIELD_NAMES}"
            )));
        }
        let pin = [
            ("mrSigner", &fields.mr_signer),
            ("mrEnclaves", &fields.mr_enclaves),
        ]
        .into_iter()
        .find_map(|(name, value)| value.is_some().then_some(name));
        let policy = Self {
            platform: typed("platform", fields.platform)?.unwrap_or_default(),
            mr_signer: typed("mrSigner", fields.mr_signer.unwrap_or_default())?,
            mr_enclaves: typed("mrEnclaves", fields.mr_enclaves.unwrap_or_default())?,
            product_id: typed("productId", fields.product_id)?,
            min_svn: typed("minSvn", fields.min_svn)?,
            accepted_tcb_statuses: typed("acceptedTcbStatuses", fields.accepted_tcb_statuses)?,
            accepted_advisories: typed("acceptedAdvisories", fields.accepted_advisories)?,
            min_evaluation_number: typed("minEvaluationNumber", fields.min_evaluation_number)?,
            platform_ids: typed("platformIds", fields.platform_ids)?,
            approval_keys: typed("approvalKeys", fields.approval_keys)?.unwrap_or_default(),
            approval: typed("approval", fields.approval)?,
        };
        // A script writes null for a value that it did not find.
        if let Some(name) = pin.filter(|_| !policy.pins_enclave()) {
            return Err(PolicyError::new(format!(
                "policy field {name} is null, which would admit anybody's enclave; \
                 give it the value in the release's policy"
            )));
        }
        let mut statuses = policy.accepted_tcb_statuses.iter().flatten();
        if statuses.any(|&status| status == TcbStatus::Revoked) {
            return Err(PolicyError::new(
                "policy field acceptedTcbStatuses: Revoked is never accepted; remove it",
            ));
        }
        Ok(policy)
    }
}

impl From<Policy> for Fields {
    fn from(policy: Policy) -> Self {
        Self {
            version: json!(VERSION),
            platform: json!(policy.platform),
            mr_signer: policy.mr_signer.map(|signer| json!(signer)),
            mr_enclaves: policy.mr_enclaves.map(|builds| json!(builds)),
            product_id: json!(policy.product_id),
            min_svn: json!(policy.min_svn),
            accepted_tcb_statuses: json!(policy.accepted_tcb_statuses),
            accepted_advisories: json!(policy.accepted_advisories),
            min_evaluation_number: json!(policy.min_evaluation_number),
            platform_ids: json!(policy.platform_ids),
            approval_keys: json!(Some(policy.approval_keys).filter(|keys| !keys.is_empty())),
            approval: json!(policy.approval),
            unknown: BTreeMap::new(),
        }
    }
}

/// Tells a field that is null from one that is absent.
fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(field).map(Some)
}

fn typed<T: DeserializeOwned>(name: &str, value: Value) -> Result<Option<T>, PolicyError> {
    serde_json::from_value(value)
        .map_err(|error| PolicyError::new(format!("policy field {name}: {error}")))
}
