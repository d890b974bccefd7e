#!/usr/bin/env bash
# Does the TASK of action.yml in the working directory. Only `update` can run a project's command.
set -euo pipefail

# A pull request's folder can pose as a bare repository, whose configuration names commands.
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.bareRepository GIT_CONFIG_VALUE_0=explicit

declare -r review=$RUNNER_TEMP/npamp-review.md
declare -ri changed=6
# Each project of a repository has its own comment and its own branch.
id=$(git hash-object --stdin <<<"$PROJECT" | cut -c1-8)
declare -r mark="<!-- npamp $id -->" branch=npamp/update-$id

fail() {
    echo "::error::$1"
    exit 1
}

npamp() {
    env -u GH_TOKEN npamp "$@"
}

# Its status is that of `npamp diff`.
write_review() {
    local -i status=0
    { echo "$mark"; npamp diff --base "$1" --format markdown; } >"$review" || status=$?
    cat "$review" >>"$GITHUB_STEP_SUMMARY"
    return $status
}

# Replaces the earlier comment. A pull request that never changed a pin gets none.
comment() {
    local -r status=$1 issues=repos/$GITHUB_REPOSITORY/issues
    local earlier
    earlier=$(gh api --paginate "$issues/$PULL_REQUEST/comments" |
        jq -rs --arg mark "$mark" 'first(.[][] | select(.user.type == "Bot" and (.body | startswith($mark))) | .id)') || return
    if [[ $earlier ]]; then
        gh api --silent --method PATCH "$issues/comments/$earlier" --field "body=@$review"
    elif ((status != 0)); then
        gh api --silent "$issues/$PULL_REQUEST/comments" --field "body=@$review"
    fi
}

check() {
    [[ $GITHUB_EVENT_NAME != pull_request_target ]] ||
        fail "pull_request_target does not check out the pull request; run this on pull_request"
    local -i status=0
    if [[ $PULL_REQUEST ]]; then
        git cat-file -e "$BASE^{commit}" 2>/dev/null || git fetch --quiet --no-tags --depth 1 origin "$BASE"
        write_review "$BASE" || status=$?
        ((status == 0 || status == changed)) || echo "**npamp failed with status $status. See the job's log.**" >>"$review"
        comment $status || echo "::warning::This token cannot comment, as for a fork. The review is in the job's summary."
    fi
    npamp sync --offline
    npamp status
    ((status == changed)) || return $status
}

update() {
    [[ $GITHUB_EVENT_NAME =~ ^(schedule|workflow_dispatch)$ ]] ||
        fail "update runs only on schedule or workflow_dispatch, so that no pull request can give it a command"
    local -a flags=(--json) choices=()
    [[ $ALLOW_COMMAND != true ]] || flags+=(--allow-command)
    local -i status=0
    local report choice
    report=$(npamp diff "${flags[@]}") || status=$?
    while read -r choice; do
        choices+=("${choice%$'\r'}")
    done < <(jq -r '.candidates[]? | select(.changes > 0 or .is_renewal) | "\(.pin)@\(.digest)"' <<<"$report")

    if ((${#choices[@]} > 0)); then
        [[ -z $(git status --porcelain -- .) ]] || fail "the project has uncommitted files, which would get into the pull request"
        npamp approve "${choices[@]}"
        write_review HEAD || (($? == changed))
        open_pull_request
    fi
    # The pins that failed fail the job, once the others have their pull request.
    ((status == changed)) || return $status
}

open_pull_request() {
    local -r title="Update the pins in $PROJECT"
    git add --all -- .
    git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
        commit --quiet --message "$title" -- .
    # The same files again would only restart the pull request's checks.
    { git fetch --quiet --no-tags origin "refs/heads/$branch" 2>/dev/null && git diff --quiet FETCH_HEAD HEAD -- .; } ||
        git push --quiet --force origin "HEAD:refs/heads/$branch"
    # The next project's branch starts from where this one did.
    git reset --quiet --keep HEAD^
    local open
    open=$(gh pr list --head "$branch" --json number,isCrossRepository |
        jq -r 'first(.[] | select(.isCrossRepository | not) | .number)')
    if [[ $open ]]; then
        gh pr edit "$open" --body-file "$review"
    else
        gh pr create --base "$GITHUB_REF_NAME" --head "$branch" --title "$title" --body-file "$review"
    fi
}

case $TASK in
check) check ;;
update) update ;;
*) fail "task must be check, update or install" ;;
esac
