use data_encoding::{BASE64, BASE64URL_NOPAD};
use npamp_crypto::Digest;
use npamp_map_agents_json::AgentsJson;
use npamp_trust::*;
use serde_json::{Value, json};

use crate::support::*;

fn statement() -> Value {
    let subject = |name, octets: &str| json!({ "name": name, "digest": { "sha256": Digest::sha256(octets.as_bytes()).hex() } });
    json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [subject("agents.json", "main"), subject("source/a", "a"), subject("source/b", "b")],
        "predicateType": "urn:npamp:release:v1",
        "predicate": { "name": "mail", "serial": 5, "expires": "1970-01-01T00:33:20Z" },
    })
}

fn envelope(signed: &Signed<impl Statement>) -> Value {
    serde_json::from_slice(&signed.to_json()).unwrap()
}

fn decoded(field: &Value) -> Vec<u8> {
    BASE64.decode(field.as_str().unwrap().as_bytes()).unwrap()
}

fn parse(envelope: &Value) -> Result<Signed<Release>, FormatError> {
    Signed::from_json(envelope.to_string().as_bytes())
}

#[test]
fn version_1_of_each_format_is_as_documented() {
    let key = ed(1);
    let written = envelope(&release("mail", 5, &[&key]));
    let payload = String::from_utf8(decoded(&written["payload"])).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&payload).unwrap(), statement());
    let input = format!("DSSEv1 28 application/vnd.in-toto+json {} {payload}", payload.len());
    assert!(key.public_key().verify(input.as_bytes(), &decoded(&written["signatures"][0]["sig"])));

    let binding = envelope(&KeyBinding::draft(key.public_key(), at(0)..at(60), None).unwrap());
    assert_eq!(binding["payloadType"], "application/vnd.npamp.key-binding.v1+json");
    assert_eq!(
        serde_json::from_slice::<Value>(&decoded(&binding["payload"])).unwrap(),
        json!({ "publicKey": BASE64.encode(&key.public_key().to_der()), "notBefore": "1970-01-01T00:00:00Z", "expires": "1970-01-01T00:01:00Z" })
    );

    let stored = json!({ "version": 1, "serials": { key.public_key().handle().to_string(): { "agents.json": { "mail": 6 } } } });
    let policy = trusting(&[&key]);
    let older = verify(&policy, [release("mail", 5, &[&key]).to_proof()]).unwrap();
    assert!(
        History::from_json(stored.to_string().as_bytes()).unwrap().admit(&policy, &older).is_err()
    );
    assert_eq!(
        History::from_json(br#"{"version": 2, "serials": []}"#),
        Err(npamp_model::versioned::Error::Version(2).into())
    );
}

#[test]
fn each_rule_of_a_statement_is_checked() {
    let with = |pointer: &str, value: Value| {
        let (mut statement, mut envelope) = (statement(), envelope(&release("mail", 5, &[])));
        *statement.pointer_mut(pointer).unwrap() = value;
        envelope["payload"] = BASE64.encode(statement.to_string().as_bytes()).into();
        parse(&envelope).err()
    };
    for (pointer, value, error) in [
        ("/_type", "v2".into(), FormatError::Type("v2".into())),
        ("/predicateType", "v2".into(), FormatError::Type("v2".into())),
        ("/predicate/name", "".into(), FormatError::Name),
        ("/predicate/name", "a\nb".into(), FormatError::Name),
        ("/predicate/name", "x".repeat(256), FormatError::Name),
        ("/predicate/expires", "soon".into(), FormatError::Time),
        ("/subject/0/name", "source/c".into(), FormatError::Subjects),
        ("/subject/1/name", "other.json".into(), FormatError::Subjects),
        ("/subject/1/name", "source/b".into(), FormatError::Subjects),
        ("/subject/1/digest/sha256", "ab".into(), FormatError::Subjects),
        ("/subject/1/digest/sha256", "x".repeat(64), FormatError::Subjects),
    ] {
        assert_eq!(with(pointer, value.into()), Some(error), "{pointer}");
    }
    assert_eq!(with("/predicate/name", "x".repeat(255).into()), None);
    let draft = |expires| Release::draft(&AgentsJson, &bundle(&[]), "n", 1, at(expires)).err();
    assert_eq!([253_402_300_799, 253_402_300_800].map(draft), [None, Some(FormatError::Time)]);
}

#[test]
fn a_hint_that_is_no_key_claims_nothing_and_spoils_nothing() {
    let key = ed(1);
    let mut off_curve = key.public_key().to_der();
    let raw = off_curve.last_chunk_mut::<32>().unwrap();
    *raw = [0; 32];
    raw[0] = 2;
    let mut written = envelope(&release("mail", 5, &[&key]));
    written["signatures"][0]["publicKey"] = BASE64.encode(&off_curve).into();

    let signed = parse(&written).unwrap();
    assert!(signed.is_signed_by(key.public_key()));
    assert_eq!(signed.claimed_keys().count(), 0);
    assert!(envelope(&signed)["signatures"][0].get("publicKey").is_none());
}

#[test]
fn an_envelope_has_limits_and_only_its_signatures_count() {
    let key = ed(1);
    let mut written = envelope(&release("mail", 5, &[&key, &key]));
    assert_eq!(written["signatures"].as_array().unwrap().len(), 1);
    let url_safe = BASE64URL_NOPAD.encode(&decoded(&written["signatures"][0]["sig"]));
    written["signatures"][0] =
        json!({ "sig": url_safe, "publicKey": BASE64.encode(&ed(2).public_key().to_der()) });
    let saved = format!("\u{feff}{written:#}\n").replace('\n', "\r\n");
    let signed = Signed::<Release>::from_json(saved.as_bytes()).unwrap();
    assert!(signed.is_signed_by(key.public_key()) && !signed.is_signed_by(ed(2).public_key()));

    let mut raised = written.clone();
    raised["payload"] = envelope(&release("mail", 6, &[]))["payload"].take();
    assert!(!parse(&raised).unwrap().is_signed_by(key.public_key()));
    raised["payloadType"] = "text/plain".into();
    assert_eq!(parse(&raised).err(), Some(FormatError::Type("text/plain".into())));

    let keys: Vec<_> = (0..16).map(ed).collect();
    let mut full = parse(&envelope(&release("n", 1, &keys.iter().collect::<Vec<_>>()))).unwrap();
    assert_eq!(full.sign(&ed(16)), Err(FormatError::TooManySignatures(16)));
    written["signatures"] = vec![json!({ "sig": "" }); 17].into();
    assert_eq!(parse(&written).err(), Some(FormatError::TooManySignatures(16)));

    let mut padded = full.to_json();
    padded.resize(1 << 20, b' ');
    assert!(Signed::<Release>::from_json(&padded).is_ok());
    padded.push(b' ');
    assert_eq!(Signed::<Release>::from_json(&padded).err(), Some(FormatError::TooLarge(1 << 20)));
    assert_eq!(
        Signed::<KeyBinding>::from_json(&padded).err(),
        Some(FormatError::TooLarge(196_608))
    );
}

#[test]
fn a_statement_may_give_a_time_in_any_form_of_rfc_3339() {
    let in_release = |text: &str| {
        let mut statement = statement();
        statement["predicate"]["expires"] = text.into();
        let mut envelope = envelope(&release("mail", 5, &[]));
        envelope["payload"] = BASE64.encode(statement.to_string().as_bytes()).into();
        parse(&envelope).map(|signed| signed.unverified().expires())
    };
    let in_binding = |text: &str| {
        let mut envelope =
            envelope(&KeyBinding::draft(ed(1).public_key(), at(0)..at(1), None).unwrap());
        let mut payload: Value = serde_json::from_slice(&decoded(&envelope["payload"])).unwrap();
        payload["notBefore"] = text.into();
        payload["expires"] = text.into();
        envelope["payload"] = BASE64.encode(payload.to_string().as_bytes()).into();
        let signed = Signed::<KeyBinding>::from_json(envelope.to_string().as_bytes());
        signed.map(|signed| signed.unverified().expires())
    };
    const YEAR_2030: u64 = 1_893_456_000;
    for (text, seconds) in [
        ("2030-01-01T00:00:00Z", Some(YEAR_2030)),
        ("2030-01-01T02:00:00+02:00", Some(YEAR_2030)),
        ("2029-12-31T18:30:00-05:30", Some(YEAR_2030)),
        ("2030-01-01T00:00:00-00:00", Some(YEAR_2030)),
        ("2030-01-01t00:00:00z", Some(YEAR_2030)),
        ("2030-01-01 00:00:00Z", Some(YEAR_2030)),
        ("2030-01-01T02:00:00.999999999999+02:00", Some(YEAR_2030)),
        ("2029-12-31T23:59:60Z", Some(YEAR_2030 - 1)),
        ("2029-12-31T15:59:60-08:00", Some(YEAR_2030 - 1)),
        ("1969-12-31T23:00:00-01:00", Some(0)),
        ("9999-12-31T23:59:59Z", Some(253_402_300_799)),
        ("9999-12-31T23:59:59-00:01", None),
        ("1970-01-01T00:00:00+00:01", None),
        ("2030-01-01T00:00:00", None),
        ("2030-01-01T00:00:00+0200", None),
        ("2030-01-01T00:00:00+02:00Z", None),
        ("2030-01-01T00:00:00.5+02:00Z", None),
        ("2030-02-30T00:00:00Z", None),
        ("2030-01-01", None),
        ("", None),
    ] {
        let expected = seconds.map(at).ok_or(FormatError::Time);
        assert_eq!(in_release(text), expected, "{text}");
        assert_eq!(in_binding(text), expected, "{text}");
    }
}
