use pawl_protocol::{
    member::{Release, Report},
    replica::State,
    table::Contents,
    *,
};

use super::*;

const FENCE: Fence = Fence { epoch: Epoch(7), member: MemberId(u64::MAX) };
const IDS: [RecordId; 2] =
    [RecordId::Section(Section(3)), RecordId::Worker(LayoutId(0), WorkerId(3))];

fn record() -> Record {
    let private = [(Counter::Key(1), Limit(50)), (Counter::Tag(TagId(1), Period(0)), Limit(9))];
    let horizons = [(TagId(2), Period(20_000))].into();
    let limits = Limits { shared: Limit(40), private: private.into(), horizons };
    Record { fence: FENCE, raised_by: Some(Fence::default()), limits }
}

#[test]
fn a_stored_record_reads_back_and_another_format_is_refused() {
    for record in [record(), Record::default()] {
        let mut bytes = encode_record(&record);
        assert_eq!(decode_record(&bytes).unwrap(), record);
        bytes[0] = 2;
        assert!(decode_record(&bytes).is_err());
    }
}

#[test]
fn the_stores_messages_arrive_as_they_were_sent() {
    let table = Contents::new(Settings::default()).seal();
    for call in [
        StoreRequest::Publish(table.clone()),
        StoreRequest::Renew { member: FENCE.member, version: Version(2) },
        StoreRequest::Acquire { table: table.clone(), claims: IDS.map(|id| (id, FENCE)).into() },
        StoreRequest::Raise(IDS.map(|id| (id, FENCE, record().limits)).into()),
    ] {
        assert_eq!(StoreRequest::try_from(wire::store_call::Call::from(&call)).unwrap(), call);
    }
    for answer in [
        StoreResponse::Published,
        StoreResponse::renewed(&table, Version(0)),
        StoreResponse::Acquired(vec![record(), Record::default()]),
        StoreResponse::Raised(vec![FENCE]),
    ] {
        let reply = ReplicaResponse { replica: ReplicaId(2), generation: Generation(5), answer };
        assert_eq!(
            ReplicaResponse::try_from(wire::StoreReply::from(reply.clone())).unwrap(),
            reply
        );
    }
    let state = State { records: IDS.map(|id| (id, record())).into(), ..State::formatted(table) };
    assert_eq!(State::try_from(wire::State::from(&state)).unwrap(), state);
}

#[test]
fn the_members_messages_arrive_as_they_were_sent() {
    let report = Report {
        member: FENCE.member,
        version: Version(1),
        leased: true,
        keeping: true,
        taking: [Section(2)].into(),
        ended: IDS.map(|id| (id, FENCE)).into(),
        highest_fence: Epoch(3),
        demand: Demand { sequences: Limit(4), time: Limit(5), tags: [(TagId(6), Limit(7))].into() },
        wall: WallTime(8),
        ..Report::default()
    };
    assert_eq!(Report::try_from(wire::Report::from(report.clone())).unwrap(), report);

    let release = Release { member: FENCE.member, sections: vec![(Section(1), Epoch(2))] };
    assert_eq!(Release::try_from(wire::ReleaseRequest::new(SetId(0), &release)).unwrap(), release);

    let private = vec![(Counter::Tag(TagId(4), Period(5)), 6)];
    let handover = Handover { fence: FENCE, floor: 1, counters: vec![(2, 3)], private };
    let handovers = vec![(Section(9), handover)];
    let mut reply = wire::ReleaseReply::from(handovers.clone());
    assert_eq!(Vec::<(Section, Handover)>::try_from(reply.clone()).unwrap(), handovers);
    reply.handovers[0].values.clear();
    assert!(Vec::<(Section, Handover)>::try_from(reply).is_err());
}

#[test]
fn a_batch_keeps_keys_and_tags_apart() {
    let calls = [
        (Section(1), Counter::Key(5), 0),
        (Section(2), Counter::Tag(TagId(5), Period::ALWAYS), 1000),
    ];
    let mut batch = wire::Batch::default();
    calls.into_iter().for_each(|(section, counter, count)| batch.push(section, counter, count));
    assert_eq!(Vec::from_iter(batch.calls().unwrap()), calls);
    batch.counts.pop();
    assert!(batch.calls().is_err());
}

#[test]
fn no_miss_reads_as_a_value_and_an_unknown_one_is_retried() {
    let misses = [Miss::NotServed, Miss::Expired, Miss::FarAhead].map(Err);
    for outcome in [Ok(0), Ok(HIGHEST_VALUE)].into_iter().chain(misses) {
        assert_eq!(decode_outcome(encode_outcome(outcome)), outcome);
    }
    assert_eq!(decode_outcome(-100), Err(Miss::NotServed));
}
