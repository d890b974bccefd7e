//! A real description on a real server, read back by a loader that is not ours.

use super::*;

const CONFIG: &str = "
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    log_format seen '$server_protocol $status $sent_http_content_encoding $uri';
    access_log access.log seen;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    gzip on;
    gzip_types *;
    gzip_min_length 1;
    server {
        listen ADDRESS ssl http2;
        ssl_certificate tls.pem;
        ssl_certificate_key tls.key;
        root site;
    }
}";

fn start(it: &Sandbox, config: &str) -> (Daemon, String) {
    let [certificate, key] = npamp_testkit::raw::certificate();
    let address = format!("127.0.0.1:{}", free_port());
    it.write("tls.pem", certificate);
    it.write("tls.key", key);
    it.write("nginx.conf", config.replace("ADDRESS", &address));
    let nginx = Daemon::start(it.program("nginx", "-e stderr -c nginx.conf -p").arg(it.path("")));
    assert!(soon(|| std::net::TcpStream::connect(&address).is_ok()), "{}", nginx.log());
    (nginx, address)
}

#[test]
#[ignore = "needs nginx"]
fn a_host_that_ends_its_connection_gets_one_more_and_not_one_for_each_request() {
    let it = sandbox();
    let paths = (0..2500).map(|n| format!("  /{n}: {{$ref: p/{n}.yaml}}\n")).collect::<String>();
    it.write("big/openapi.yaml", format!("openapi: 3.1.0\npaths:\n{paths}"));
    (0..2500).for_each(|n| it.write(&format!("big/p/{n}.yaml"), format!("summary: s{n}\n")));
    it.ok(&format!("publish big --name big {KEYS}"));
    it.ok("export big site/big");
    let (_nginx, address) = start(&it, &CONFIG.replace("$server_protocol", "$connection"));

    it.ok(&format!("mirror https://{address}/big copy {TRUST} --release big --tls-ca tls.pem"));
    let log = it.read("access.log");
    let connections = log.lines().map(|line| line.split(' ').next());
    let connections: std::collections::BTreeSet<_> = connections.collect();
    let last = connections.iter().flatten().map(|id| id.parse::<u32>().unwrap()).max().unwrap();
    assert!(connections.len() >= 3 && last < 12, "{connections:?}");
}

#[npamp_testkit::needs_data]
#[test]
#[ignore = "needs nginx, and Python with openapi-spec-validator"]
fn cafe_goes_through_nginx_and_a_third_party_loader_finds_the_same_operations() {
    let it = sandbox();
    it.copy(npamp_testkit::data("openapi/cafe"), "cafe");
    it.ok(&format!("publish cafe --name cafe {KEYS}"));
    it.ok("export cafe site/cafe");

    let (_nginx, address) = start(&it, CONFIG);
    let from = format!("https://{address}/cafe {TRUST} --release cafe --tls-ca tls.pem");
    let report = it.ok(&format!("mirror {from} copy --json")).json();
    assert_eq!(report["documents"][0]["checked"], "release");
    assert_eq!(report["references"]["checked"], true);
    it.ok(&format!("verify copy {TRUST} --release cafe"));

    // The objects, among them the listing, and the index.
    let expected = snapshot(&it.path("site/cafe/npamp")).len();
    let is_no_guess = |line: &&str| !line.ends_with("/cafe/agents.json");
    assert!(expected > 30);
    assert!(soon(|| it.read("access.log").lines().filter(is_no_guess).count() == expected));
    let log = it.read("access.log");
    let mut lines = log.lines().filter(is_no_guess);
    assert!(lines.all(|line| line.starts_with("HTTP/2.0 200 gzip /cafe/npamp/")), "{log}");

    it.ok(&format!("get {from} --bundle -o cafe.json"));
    let operations = |file: &str| loaded_operations(&it, file);
    let original = operations("cafe/openapi.yaml");
    assert!(original.len() > 10, "{original:?}");
    // Nothing may resolve by way of the original.
    std::fs::remove_dir_all(it.path("cafe")).unwrap();
    assert_eq!(operations(report["documents"][0]["entry"].as_str().unwrap()), original);
    std::fs::remove_dir_all(it.path("copy")).unwrap();
    assert_eq!(operations("cafe.json"), original);
}
