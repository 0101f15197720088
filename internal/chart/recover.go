package chart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// maxRounds bounds the executions that recovery takes: an authority is found, then what it signed.
const maxRounds = 5

// settle renders a revision, replaces fresh draws by the values that the live objects have in
// their places, and repeats until none is replaced. So a password never changes, whether Helm
// generated it, or an earlier version of the chart did so on another line.
func (r *renderer) settle(ctx context.Context, revision int) (*Output, error) {
	// A chart may refuse to upgrade if it cannot find its own Secret.
	r.hidesOwn = true
	output, err := r.execute(ctx, revision)
	if err != nil && len(r.memory.Missing) > 0 && r.cluster != nil && !isAbandoned(err) {
		r.hidesOwn = false
		output, err = r.execute(ctx, revision)
	}
	for round := 1; err == nil && r.cluster != nil; round++ {
		recovered := false
		if round < maxRounds {
			if recovered, err = r.recoverDraws(ctx, output); err != nil {
				return nil, err
			}
		}
		if ended := r.endProbes(output); !recovered && !ended && !r.replaceKeylessAuthorities() {
			break
		}
		output, err = r.execute(ctx, revision)
	}
	if err != nil {
		return nil, err
	}
	for _, d := range r.drawer.used {
		d.final = true
	}
	return output, nil
}

// endProbes gives each probe that found no live value its kept one back. A probe in a
// new place stays instead, if the kept value is now another place's.
func (r *renderer) endProbes(output *Output) (ended bool) {
	var texts []string
	for _, d := range r.drawer.used {
		if d.previous != "" && texts == nil {
			for _, document := range slices.Concat(output.Objects, output.Hooks) {
				walk(document.Content, nil, func(_ []string, text, _ string) string {
					texts = append(texts, text)
					return text
				})
			}
		}
	}
	isRendered := func(value string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) })
	}
	for _, d := range r.drawer.used {
		if d.previous == "" {
			continue
		}
		isTaken := isRendered(d.previous) || slices.ContainsFunc(r.drawer.used, func(other *draw) bool { return other != d && other.value == d.previous })
		if d.fresh && (!isTaken || !isRendered(d.value)) {
			d.value, d.fresh, ended = d.previous, false, true
		}
		d.previous = ""
	}
	return ended
}

// recoverDraws replaces each fresh draw by the text that the live object has in its place.
func (r *renderer) recoverDraws(ctx context.Context, output *Output) (recovered bool, err error) {
	fresh := slices.DeleteFunc(slices.Clone(r.drawer.used), func(d *draw) bool { return !d.fresh || d.renewing })
	if len(fresh) == 0 {
		return false, nil
	}
	// A short text may be anywhere by accident.
	var drawn []string
	for _, d := range r.drawer.used {
		drawn = append(drawn, d.value, d.privateKey)
	}
	drawn = slices.DeleteFunc(drawn, func(text string) bool { return len(text) < shortestRecovered })
	found := map[string][]string{}
	for _, document := range slices.Concat(output.Objects, output.Hooks) {
		holds := false
		walk(document.Content, nil, func(_ []string, rendered, _ string) string {
			holds = holds || len(placesOf(drawn, rendered)) > 0
			return rendered
		})
		if !holds {
			continue
		}
		live, err := r.liveOf(ctx, document)
		if err != nil {
			return false, err
		}
		if live != nil {
			walk(document.Content, live.Object, func(_ []string, rendered, live string) string {
				align(drawn, rendered, live, found)
				return rendered
			})
		}
	}
	for _, d := range fresh {
		value, privateKey := cmp.Or(found[d.value]...), cmp.Or(found[d.privateKey]...)
		if slices.Contains(found[d.value], d.previous) {
			value = d.previous
		}
		if value != "" && d.fresh && d.accepts(value, privateKey) {
			d.value, d.privateKey, d.fresh, d.unsigned, recovered = value, privateKey, false, false, true
		}
	}
	if recovered {
		// What was drawn with a value that has now gone is of no use.
		maps.DeleteFunc(r.drawer.made, func(_ string, d *draw) bool { return d.fresh && d.authority() != nil && slices.Contains(fresh, d) })
	}
	return recovered, nil
}

// accepts reports whether a live value can stand for a draw.
func (d *draw) accepts(value, privateKey string) bool {
	switch d.function {
	case "now", "ago", "shuffle", "encryptAES", "randInt":
		return false
	case "bcrypt", "htpasswd":
		_, hash, _ := strings.Cut(value, "$")
		return bcrypt.CompareHashAndPassword([]byte("$"+hash), []byte(d.args[len(d.args)-1].(string))) == nil
	}
	if !d.isCertificate() {
		// Anything else in its place is a setting that the user has taken away.
		return d.function == "genPrivateKey" || d.function == "randAscii" || !strings.ContainsAny(value, " \n")
	}
	live := parseCertificate(value)
	if live == nil || isDueForRenewal(value) || live.Subject.CommonName != d.args[0] {
		return false
	}
	if strings.HasPrefix(d.function, "genCA") {
		return true // charts seldom store its key
	}
	for _, names := range d.args[1:3] {
		list, _ := names.([]any)
		if slices.ContainsFunc(list, func(name any) bool {
			return !slices.Contains(live.DNSNames, fmt.Sprint(name)) && live.VerifyHostname(fmt.Sprint(name)) != nil
		}) {
			return false
		}
	}
	if authority := d.authority(); authority != nil {
		if signer := parseCertificate(authority.value); signer == nil || live.CheckSignatureFrom(signer) != nil {
			return false
		}
	}
	return privateKey != ""
}

// replaceKeylessAuthorities starts afresh with each authority that has to sign, and whose key is lost.
func (r *renderer) replaceKeylessAuthorities() (replaced bool) {
	for _, d := range r.drawer.used {
		if !d.unsigned {
			continue
		}
		delete(r.drawer.made, d.key)
		for key, authority := range r.drawer.made {
			if authority.value == d.authority().value {
				delete(r.drawer.made, key)
				r.drawer.renewed[key], replaced = true, true
			}
		}
	}
	return replaced
}

// shortestRecovered is the length from which a drawn text is looked for in live objects.
const shortestRecovered = 5

// A place is where a drawn text is in a rendered one.
type place struct {
	drawn      string
	start, end int
}

func placesOf(drawn []string, rendered string) (places []place) {
	for _, text := range drawn {
		trimmed := strings.TrimSpace(text) // a template may drop the last newline of a certificate
		if start := strings.Index(rendered, trimmed); start >= 0 {
			places = append(places, place{text, start, start + len(trimmed)})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return a.start - b.start })
	return slices.Compact(places)
}

// align finds what the live text has in each place, by what is before and after that on its line.
func align(drawn []string, rendered, live string, found map[string][]string) {
	places := placesOf(drawn, rendered)
	for i, at := range places {
		from, to := strings.LastIndexByte(rendered[:at.start], '\n')+1, at.end+strings.IndexByte(rendered[at.end:]+"\n", '\n')
		before, after, inner := "^", "$", ".+?"
		if i > 0 && places[i-1].end > from {
			from, before = min(places[i-1].end, at.start), ""
		}
		if i+1 < len(places) && places[i+1].start < to {
			to, after = max(places[i+1].start, at.end), ""
		}
		if header, _, isPEM := strings.Cut(at.drawn, "\n"); isPEM {
			inner = `-----BEGIN [A-Z ]*` + header[strings.LastIndexByte(header, ' ')+1:] + `[^-]*-----END [A-Z ]*-----`
		}
		pattern, err := regexp.Compile("(?m)" + before + regexp.QuoteMeta(rendered[from:at.start]) + "(" + inner + ")" + regexp.QuoteMeta(rendered[at.end:to]) + after)
		if err != nil {
			continue // it is not UTF-8
		}
		if matches := pattern.FindAllStringSubmatch(live, 2); len(matches) == 1 {
			found[at.drawn] = append(found[at.drawn], matches[0][1]+at.drawn[len(strings.TrimRight(at.drawn, "\n")):])
		}
	}
}
