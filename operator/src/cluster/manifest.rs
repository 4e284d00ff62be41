//! A `SequenceCluster` with all its fields.
//!
//! The Rust type [`SequenceClusterSpec`] is released, and callers can write it as a literal. So
//! the spec's later fields are read from the same document into [`Additions`].

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
};

use k8s_openapi::NamespaceResourceScope;
use kube::{Resource, api::ObjectMeta};
use pawl_api::link::ClusterName;
use pawl_protocol::{
    LayoutId, Limit, TagId,
    arbiter::Policy,
    series::tag_name,
    settings::{BadSetting, MAX_STRIDE, Stride},
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::{Value, json};

use super::{
    SequenceCluster,
    series::{Period, Series},
    settings::{bad, time},
};
use crate::names::{self, TRUST_CLOCK};

/// The whole resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub(crate) cluster: SequenceCluster,
    pub(crate) additions: Additions,
}

/// The later fields of a spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Additions {
    /// Binds the sequences to the clock, at this many values a second since 2026, so that a new
    /// cluster made from this manifest alone starts above all earlier values. Only rises.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_floor: Option<u64>,
    /// An earlier SequenceCluster. This one starts above its values, and retires it for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<Predecessor>,
    /// Names that are not to be remembered once they are removed. Their values may then repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forget: Option<Forget>,
    /// Tags of an earlier cluster, each with a value that it never passed. pawl restore writes this.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub removed_segments: BTreeMap<String, u64>,
    /// A time that the earlier cluster never passed, in RFC 3339. In each period up to it, a series
    /// starts above its entry in removedSegments. pawl restore writes this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_until: Option<String>,
    /// The most weight that a pod of another namespace has, whatever its annotation says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_guest_weight: Option<u16>,
    /// Order numbers and the like, which count from 1 for each key and period.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub series: Vec<Series>,
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub segments: Vec<SegmentAdditions>,
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub snowflakes: Vec<SnowflakeAdditions>,
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub sidecar: SidecarAdditions,
}

/// The later fields of the injected container.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SidecarAdditions {
    /// Shows the text of the hottest keys to whoever reaches a new pod's admin port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub show_keys: Option<bool>,
    /// More variables for sidecars and allocators, such as TZ. No name may begin with PAWL_.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

/// The later fields of a segment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SegmentAdditions {
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub tag: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub period: Option<Period>,
    #[serde(flatten)]
    pub options: TagOptions,
}

/// The later fields that segments and series share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TagOptions {
    /// Binds it to the clock, as the cluster's clockFloor does the sequences. Only rises.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_floor: Option<u64>,
    /// Gives out only every so many values, to share them with other clusters; 1 if unset. Fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride: Option<u16>,
    /// What each value leaves when divided by the stride. It differs between the clusters. Fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u16>,
}

/// The later fields of a Snowflake layout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SnowflakeAdditions {
    /// Puts the sequence above the worker id, as Sonyflake does. Fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence_first: Option<bool>,
}

impl TagOptions {
    /// Adds them to a policy, for the tag at `path` in the spec.
    fn add_to(&self, policy: &mut Policy, path: &str, tag: TagId) -> Result<(), BadSetting> {
        policy.later.strides.extend(self.stride(path)?.map(|stride| (tag, stride)));
        let rate = rate(&format!("{path}.clockFloor"), self.clock_floor)?;
        policy.clock_floor.tags.extend(rate.map(|rate| (tag, rate)));
        Ok(())
    }

    fn stride(&self, path: &str) -> Result<Option<Stride>, BadSetting> {
        // An offset has no default, or two clusters that both left it out would collide.
        let stride = match (self.stride, self.offset) {
            (None | Some(1), None) => return Ok(None),
            (step, offset) => offset.and_then(|offset| Stride::new(step?, offset)),
        };
        let stride = stride.ok_or_else(|| BadSetting {
            field: format!("{path}.stride"),
            problem: format!("must be from 1 to {MAX_STRIDE}, and come with an offset below it"),
        })?;
        Ok((stride != Stride::default()).then_some(stride))
    }
}

/// A SequenceCluster, which may have been deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Predecessor {
    /// Its namespace; this one's if unset. Another must have listed this one in allowedNamespaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

/// Names of each kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Forget {
    /// Segment tags.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub segments: Vec<String>,
    /// Series.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub series: Vec<String>,
    /// Snowflake layouts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub snowflakes: Vec<String>,
}

impl Forget {
    /// The segment tags, and those that stand for the series.
    fn tags(&self) -> impl Iterator<Item = String> {
        self.segments.iter().cloned().chain(self.series.iter().map(|name| tag_name(name)))
    }
}

impl Manifest {
    /// The part that the first release had.
    pub fn into_cluster(self) -> SequenceCluster {
        self.cluster
    }

    /// What the resource asks of the arbiter besides its settings, checked.
    pub fn policy(&self) -> Result<Policy, BadSetting> {
        let Additions { clock_floor, forget, removed_segments, segments, .. } = &self.additions;
        let (forget, mut policy) = (forget.clone().unwrap_or_default(), Policy::default());
        policy.clock_floor.sequences = rate("clockFloor", *clock_floor)?;
        for SegmentAdditions { tag, period, options } in segments {
            options.add_to(&mut policy, &format!("segments[{tag:?}]"), TagId::of(tag))?;
            policy.later.yearly.extend((*period == Some(Period::Year)).then(|| TagId::of(tag)));
        }
        for series in &self.additions.series {
            let tag = TagId::of(&series.tag_name());
            series.options.add_to(&mut policy, &series.path(), tag)?;
            policy.later.yearly.extend((series.period == Some(Period::Year)).then_some(tag));
            if policy.later.series.insert(tag, series.declared()?).is_some() {
                return Err(bad("series", format!("has {:?} twice", series.name)));
            }
        }
        let layouts = self.spec.snowflakes.iter().zip(&self.additions.snowflakes);
        let sequence_first = layouts.filter(|(_, it)| it.sequence_first == Some(true));
        policy.later.sequence_first = sequence_first.map(|it| LayoutId::of(&it.0.name)).collect();
        policy.forgotten_tags = forget.tags().collect();
        policy.forgotten_layouts = BTreeSet::from_iter(forget.snowflakes);
        let earlier = removed_segments.iter().map(|(tag, it)| (tag.clone(), Limit(0).plus(*it)));
        policy.earlier_tags = earlier.collect();
        if let Some(text) = &self.additions.served_until {
            policy.earlier_time = time("servedUntil", text)?;
        }
        policy.disposable = self.throwaway_uid().is_some();
        if let Some(text) = names::annotation(&self.metadata, TRUST_CLOCK) {
            policy.trusted_time = time(&format!("the annotation {TRUST_CLOCK}"), text.trim())?;
        }
        Ok(policy)
    }

    /// The cluster that this one is to carry on from.
    pub(crate) fn predecessor(&self) -> Option<ClusterName> {
        let Predecessor { namespace, name } = self.additions.continues.clone()?;
        Some(ClusterName { namespace: namespace.unwrap_or(names::of(self).namespace), name })
    }

    /// Whether a tag is not declared, and is not to be remembered.
    pub(crate) fn forgets(&self, tag: &str) -> bool {
        self.additions.forget.iter().flat_map(Forget::tags).any(|it| it == tag)
            && self.tags().all(|it| it != tag)
    }

    /// The names of the declared tags, and of those that stand for the series.
    pub(crate) fn tags(&self) -> impl Iterator<Item = String> {
        let series = self.additions.series.iter().map(Series::tag_name);
        self.spec.segments.iter().map(|segment| segment.tag.clone()).chain(series)
    }
}

fn rate(field: &str, rate: Option<u64>) -> Result<Option<u64>, BadSetting> {
    if rate == Some(0) { Err(bad(field, "must be at least 1, or left out")) } else { Ok(rate) }
}

impl From<SequenceCluster> for Manifest {
    fn from(cluster: SequenceCluster) -> Self {
        Self { cluster, additions: Additions::default() }
    }
}

impl Deref for Manifest {
    type Target = SequenceCluster;

    fn deref(&self) -> &SequenceCluster {
        &self.cluster
    }
}

impl<'de> Deserialize<'de> for Manifest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Value::deserialize(deserializer)?;
        let additions = Option::deserialize(&object["spec"]).map_err(D::Error::custom)?;
        let cluster = SequenceCluster::deserialize(object).map_err(D::Error::custom)?;
        Ok(Self { cluster, additions: additions.unwrap_or_default() })
    }
}

impl Serialize for Manifest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Through YAML's values, which keep the fields in their order.
        let mut object = serde_yaml::to_value(&self.cluster).map_err(serde::ser::Error::custom)?;
        let add = |to: &mut serde_yaml::Value, fields: Value| {
            for (name, field) in fields.as_object().into_iter().flatten() {
                to[name] = serde_yaml::to_value(field).map_err(serde::ser::Error::custom)?;
            }
            Ok::<_, S::Error>(())
        };
        add(&mut object["spec"], json!(self.additions))?;
        add(&mut object["spec"]["sidecar"], json!(self.additions.sidecar))?;
        for (index, segment) in self.additions.segments.iter().enumerate() {
            add(&mut object["spec"]["segments"][index], json!(segment))?;
        }
        for (index, layout) in self.additions.snowflakes.iter().enumerate() {
            add(&mut object["spec"]["snowflakes"][index], json!(layout))?;
        }
        object.serialize(serializer)
    }
}

impl Resource for Manifest {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        SequenceCluster::kind(&())
    }

    fn group((): &()) -> Cow<'_, str> {
        SequenceCluster::group(&())
    }

    fn version((): &()) -> Cow<'_, str> {
        SequenceCluster::version(&())
    }

    fn plural((): &()) -> Cow<'_, str> {
        SequenceCluster::plural(&())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.cluster.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.cluster.metadata
    }
}
