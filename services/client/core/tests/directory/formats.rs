//! What users have stored opens in every later version. Never edit the fixture: add one.

use pingpong_client_core::directory::{
    Application, Failure, JobState, NameState, Outcome, Warning, issuer_code,
};

use crate::world::{World, issuer, to};

/// A row a line: its kind, its key and its value, with tabs between.
const ROWS: &str = include_str!("../fixtures/directory-1.tsv");
const CODES: &str = include_str!("../fixtures/directory-codes-1.txt");

#[test]
fn a_home_of_format_1_keeps_its_name_requests_jobs_and_pins() {
    let world = World::settled();
    let (_impostor, mut ann) = (world.owner(8, "bob"), world.user(1));
    let rows = ROWS.lines().map(|line| {
        let [kind, key, value] = Vec::from_iter(line.split('\t')).try_into().unwrap();
        ((kind.into(), key.into()), value.into())
    });
    ann.records.rows.replace(rows.collect());

    let own = ann.status().name.unwrap();
    assert_eq!(
        (&*own.name, own.state),
        ("ann@example.org", NameState::Held)
    );
    assert!(own.vouched_until.is_some());
    let request = ann.state().requests().unwrap().remove(0);
    let sender = request.sender.unwrap();
    assert_eq!((&*sender.name, &*request.note), ("bob", "from bob"));
    assert_eq!(sender.vouched_by.as_deref(), Some("The Paper"));
    assert_eq!(ann.state().blocked().unwrap()[0].note, "spam");
    let jobs = ann.state().jobs().unwrap();
    assert!(
        jobs.iter()
            .any(|job| job.state == JobState::Failed(Failure::Taken))
    );
    let search = jobs.last().unwrap().id;
    assert!(matches!(
        ann.state().lookups(search, 0).unwrap()[0].outcome,
        Outcome::Found(_)
    ));

    assert_eq!(ann.finish(search), JobState::Done);
    assert_eq!(ann.person("bob").warnings, [Warning::NewOwner]);
    ann.ok(|state, account| state.accept(account, request.id, "bob"));
    ann.turns(9);
    assert_eq!(
        world.user(2).ask(&to("ann@example.org", "new")),
        JobState::Done
    );
    assert_eq!(ann.notes(), ["new"]);
}

#[test]
fn codes_of_format_1_are_read() {
    let (key, application) = CODES.split_once('\n').unwrap();
    assert_eq!(key, issuer_code(&issuer()));
    let application: Application = application.parse().unwrap();
    application
        .grant(&issuer(), "ann@example.org", 0..1)
        .unwrap();
}
