//! A project's verbs.

use tokio::net::TcpListener;

use crate::support::*;

#[tokio::test]
async fn a_verb_that_is_dropped_stops_fetching_and_frees_the_project() {
    let it = Scene::new();
    it.write_api("api", 1);
    it.files.write("npamp.toml", "");
    let project = Project::find(it.path("")).unwrap().with_settings(it.settings.clone());
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url: Origin = format!("http://{}/a.json", silent.local_addr().unwrap()).parse().unwrap();
    let _held = tokio::select! {
        outcome = project.add("silent", PinSource::From(url)) => panic!("{outcome:?}"),
        accepted = silent.accept() => accepted.unwrap(),
    };
    bounded(project.add("api", PinSource::From(it.path("api").into()))).await.unwrap();
    assert!(!it.files.read("npamp.toml").contains("silent"));
}
