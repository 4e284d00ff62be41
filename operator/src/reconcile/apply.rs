//! Making the objects in Kubernetes what was built, with no call for one that already is.

use std::{collections::HashMap, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::{
    Api, ResourceExt,
    api::{
        ApiResource, DeleteParams, DynamicObject, ListParams, ObjectMeta, Patch, PatchParams,
        Preconditions,
    },
};
use serde_json::json;
use tokio::time::Instant;

use super::leftovers::Leftovers;
use crate::{
    Context, Error,
    cluster::SequenceCluster,
    kubernetes::call,
    names::{self, COMPONENT, INSTANCE, MANAGED_BY, OPERATOR},
};

/// The pause after the API server has refused something.
pub const RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Applied {
    /// By kind and name: what was last applied, and the revision that it made.
    objects: HashMap<(String, String), (DynamicObject, Revision)>,
    failure: Option<(Instant, Error)>,
}

/// Changes when somebody else edits or replaces an object, but not with its status.
#[derive(PartialEq)]
struct Revision(Option<String>, Option<String>);

impl From<&ObjectMeta> for Revision {
    fn from(object: &ObjectMeta) -> Self {
        let generation = object.generation.map(|generation| generation.to_string());
        Self(object.uid.clone(), generation.or_else(|| object.resource_version.clone()))
    }
}

/// An object that a cluster owns now.
pub(super) struct Owned<'a> {
    pub kind: &'a ApiResource,
    pub object: Arc<DynamicObject>,
}

impl Owned<'_> {
    fn is(&self, desired: &DynamicObject) -> bool {
        is_of_kind(desired, self.kind) && desired.metadata.name == self.object.metadata.name
    }
}

fn is_of_kind(object: &DynamicObject, kind: &ApiResource) -> bool {
    object.types.as_ref().is_some_and(|types| types.kind == kind.kind)
}

pub(super) fn owned<'a>(cluster: &SequenceCluster, context: &'a Context) -> Vec<Owned<'a>> {
    let ours = |object: &DynamicObject| {
        object
            .owner_references()
            .iter()
            .any(|owner| Some(&owner.uid) == cluster.metadata.uid.as_ref())
    };
    let kinds = context.watches.owned.iter();
    kinds
        .flat_map(|(kind, all)| {
            all.state_filter(ours).into_iter().map(move |object| Owned { kind, object })
        })
        .collect()
}

impl Applied {
    /// Applies each object that differs, and deletes those no longer wanted. One failure does not
    /// keep the others from being tried.
    pub async fn apply(
        &mut self,
        cluster: &SequenceCluster,
        desired: &[DynamicObject],
        leftovers: &Leftovers,
        context: &Context,
    ) {
        if self.failure.as_ref().is_some_and(|(at, _)| at.elapsed() < RETRY) {
            return;
        }
        let (owned, mut outcome) = (owned(cluster, context), Ok(()));
        for unwanted in owned.iter().filter(|owned| !desired.iter().any(|it| owned.is(it))) {
            outcome = outcome.and(discard(cluster, unwanted, leftovers, context).await);
        }
        for object in desired {
            let present = owned.iter().find(|owned| owned.is(object));
            outcome = outcome.and(self.apply_one(object, present, context).await);
        }
        self.failure = outcome.err().map(|error| (Instant::now(), error));
    }

    /// Why the last attempt failed, if it did.
    pub fn failure(&self) -> Option<String> {
        self.failure.as_ref().map(|(_, failure)| failure.to_string())
    }

    async fn apply_one(
        &mut self,
        desired: &DynamicObject,
        present: Option<&Owned<'_>>,
        context: &Context,
    ) -> Result<(), Error> {
        let (metadata, name) = (&desired.metadata, desired.name_any());
        let mut kinds = context.watches.owned.iter().map(|(kind, _)| kind);
        let kind = kinds.find(|kind| is_of_kind(desired, kind)).expect("built kinds are watched");
        let key = (kind.kind.clone(), name.clone());
        if let (Some((applied, revision)), Some(present)) = (self.objects.get(&key), present)
            && applied == desired
            && *revision == Revision::from(&present.object.metadata)
        {
            return Ok(());
        }

        let api = api(kind, metadata, context);
        let identity = |it| [MANAGED_BY, INSTANCE].map(|label| names::label(it, label));
        // A forced apply takes over whatever has the name, such as another cluster's Service, whose
        // callers would then get this cluster's values.
        let other = if present.is_none() { call(api.get_opt(&name)).await? } else { None };
        if other.as_ref().is_some_and(|other| identity(&other.metadata) != identity(metadata)) {
            return Err(Error::Refused(format!(
                "the {} {name} belongs to something else; delete it, or use another name",
                kind.kind
            )));
        }
        // The API server filled this in for a store of an earlier release, and refuses it beside
        // `OnDelete`. Nobody owns it, so no apply can take it away.
        let live = other.as_ref().or(present.map(|present| &*present.object));
        if live.is_some_and(|it| it.data["spec"]["updateStrategy"]["rollingUpdate"].is_object()) {
            let patch = Patch::Merge(json!({"spec": {"updateStrategy": {"rollingUpdate": null}}}));
            call(api.patch(&name, &PatchParams::default(), &patch)).await?;
        }
        let params = PatchParams::apply(OPERATOR).force();
        let result = call(api.patch(&name, &params, &Patch::Apply(desired))).await?;
        self.objects.insert(key, (desired.clone(), Revision::from(&result.metadata)));
        Ok(())
    }
}

/// Deletes an object that is no longer wanted. A store's waits for its time, and takes its volumes.
async fn discard(
    cluster: &SequenceCluster,
    unwanted: &Owned<'_>,
    leftovers: &Leftovers,
    context: &Context,
) -> Result<(), Error> {
    let (name, object) = (names::of(cluster), &unwanted.object);
    let store = names::store_of(&name.name, &object.name_any());
    if names::label(&object.metadata, COMPONENT) == Some("store") && !leftovers.may_go(store) {
        return Ok(());
    }
    // The claims go first, since only the StatefulSet is a reminder of them.
    if let Some((set, id)) = store.filter(|_| unwanted.kind.kind == "StatefulSet") {
        let claims =
            Api::<PersistentVolumeClaim>::namespaced(context.client.clone(), &name.namespace);
        let its_own = ListParams::default().labels(&names::store_selector(&name.name, set, id));
        call(claims.delete_collection(&DeleteParams::default(), &its_own)).await?;
    }
    delete(unwanted, context).await
}

async fn delete(Owned { kind, object }: &Owned<'_>, context: &Context) -> Result<(), Error> {
    // The watch may lag, and by now the name may be that of an object which is wanted.
    let preconditions = Preconditions { uid: object.uid(), resource_version: None };
    let params = DeleteParams::background().preconditions(preconditions);
    match call(api(kind, &object.metadata, context).delete(&object.name_any(), &params)).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}

fn api(kind: &ApiResource, object: &ObjectMeta, context: &Context) -> Api<DynamicObject> {
    let namespace = object.namespace.as_deref().unwrap_or_default();
    Api::namespaced_with(context.client.clone(), namespace, kind)
}
