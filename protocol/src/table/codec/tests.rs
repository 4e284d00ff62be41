use proptest::{collection::vec, prelude::*};

use super::*;
use crate::table::{Addresses, Placement, Site};
use crate::{
    settings::{Cycle, Every, LaterFields, Stride, Tag},
    table::{ClockFloor, Heir, RemovedTag},
    testing::{seeded, small_settings},
};

/// A table that uses every field, with these owners and epochs.
fn contents(owners: &[(u64, u64)]) -> Draft {
    let mut settings = small_settings(owners.len() as u16);
    let cycle = Cycle { every: Every::Month, time_zone: "Asia/Shanghai".into(), retain: 7 };
    settings.tags.push(Tag { cycle: Some(cycle.clone()), ..Tag::new("收据", &settings) });
    settings.tags.push(Tag::new("plain", &settings));
    settings.layouts.insert(0, snowflake::Layout { name: "sony".into(), ..Default::default() });
    let series = series::Series::new("{key}-{value}".parse().unwrap(), "UTC".into(), 9);
    let later = LaterFields {
        strides: [(TagId::of("收据"), Stride::new(3, 2).unwrap())].into(),
        sequence_first: [LayoutId::of("sony")].into(),
        yearly: [TagId::of("收据")].into(),
        series: [(TagId(1), series)].into(),
    };
    let mut contents = Contents::new(settings);
    for (section, &(member, epoch)) in owners.iter().enumerate().filter(|(_, it)| it.0 > 0) {
        let peer = Peer { name: format!("pod-{member}"), address: format!("10.0.0.{member}:7413") };
        contents.peers.insert(MemberId(member), peer);
        contents.sections[section] = Some(Fence { epoch: Epoch(epoch), member: MemberId(member) });
    }
    let holders = [(MemberId(u64::MAX), (WorkerId(3), Epoch(2)))].into();
    contents.pools.insert(LayoutId::of("default"), Pool { holders, resting: vec![WorkerId(1)] });
    contents.ceilings.tags.insert("收据".into(), Limit(9));
    let removed = RemovedTag { start: 5, ordered: true, cycle: Some(cycle), headroom: 7 };
    let site = |id, addresses| Site::new(StoreId(id), Quorums::majority(1), addresses, "{}".into());
    let replica = site(0, Addresses::Replicas(vec!["a:1".into()]));
    let etcd = site(3, Addresses::Etcd(vec!["http://a".into(), "http://b".into()]));
    let extension = Extension {
        unresponsive: [MemberId(2)].into(),
        all_leaving: true,
        later,
        removed_tags: [(TagId(1), removed)].into(),
        removed_layouts: [("default".into(), snowflake::Layout::default())].into(),
        clock_floor: ClockFloor { sequences: Some(10), tags: [(TagId(2), 20)].into() },
        predecessor: Some("shop/old".into()),
        heir: Some(Heir::new("shop/new".into(), "uid".into())),
        closed: true,
        stale_ceilings: true,
        placement: Some(Placement { next: Some(etcd), last_id: StoreId(4), ..replica.into() }),
    };
    let (barrier, settled) = (Epoch(1), Version(1));
    Draft { contents: Contents { barrier, settled, formatting: true, ..contents }, extension }
}

fn framed(body: &[u8]) -> Bytes {
    [&[FORMAT][..], &xxh3_64(body).to_le_bytes(), body].concat().into()
}

#[test]
fn fields_from_a_later_release_are_passed_on_whole() {
    let known = encode(&contents(&[(1, 1)]));
    let field_99 = [0x98, 0x06, 0x01];
    let later = framed(&[&known[9..], &field_99].concat());
    let table = Table::decode(later.clone()).unwrap();
    assert_eq!(Draft::from(&*table), contents(&[(1, 1)]));
    assert_eq!(table.bytes(), later);
}

#[test]
fn a_release_that_skips_the_later_fields_sees_no_name_that_has_any() {
    let table = TableMessage::decode(&encode(&contents(&[(1, 1)]))[9..]).unwrap();
    let known = TableMessage { extension: None, hidden: None, ..table }.encode_to_vec();
    let Settings { tags, layouts, .. } = decode(&framed(&known)).unwrap().contents.settings;
    assert_eq!((tags.len(), &*tags[0].name, layouts), (1, "plain", vec![Default::default()]));
}

#[test]
fn a_later_format_is_refused_by_its_number() {
    assert_eq!(decode(&[3, 0, 0]), Err(BadTable::Format(3)));
}

#[test]
fn numbers_that_would_wrap_are_refused() {
    let changes: [fn(&mut Contents); 3] = [
        |it| it.version = Version(u64::MAX),
        |it| it.barrier = Epoch(u64::MAX),
        |it| {
            let pool = it.pools.get_mut(&LayoutId::of("default")).unwrap();
            pool.holders.insert(MemberId(1), (WorkerId(1024), Epoch(1)));
        },
    ];
    for change in changes {
        let mut contents = contents(&[(1, 1)]);
        change(&mut contents);
        assert!(matches!(decode(&encode(&contents)), Err(BadTable::Damaged(_))));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_table_decodes_to_what_was_encoded(owners in vec((0u64..4, 1u64..3), 1..40)) {
        let contents = contents(&owners);
        prop_assert_eq!(decode(&encode(&contents)), Ok(contents));
    }

    #[test]
    fn any_changed_or_missing_byte_is_noticed(at: prop::sample::Index, flip in 1u8..) {
        let mut bytes = encode(&contents(&[(1, 1), (2, 2)])).to_vec();
        let at = at.index(bytes.len());
        prop_assert!(decode(&bytes[..at]).is_err());
        bytes[at] ^= flip;
        prop_assert!(decode(&bytes).is_err());
    }

    #[test]
    fn whatever_passes_the_checksum_is_refused_or_consistent(at: prop::sample::Index, byte: u8) {
        let mut body = encode(&contents(&[(1, 1), (0, 0), (2, 2)]))[9..].to_vec();
        *at.get_mut(&mut body) = byte;
        if let Ok(contents) = decode(&framed(&body)) {
            prop_assert_eq!(decode(&encode(&contents)), Ok(contents));
        }
    }
}
