package chart

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
)

// A draw is the result of one call of a drawing function.
type draw struct {
	// key is the same in every render that makes the same call.
	key      string
	function string
	args     []any
	// value is the result as text. For a certificate it is that, and privateKey is its key.
	value, privateKey string
	// fresh means that it has just been drawn, and is stored nowhere.
	fresh bool
	// previous is the kept value of a draw that is being probed: see [drawer.probing].
	previous string
	// final means that an output which is used has it, and not just a trial.
	final bool
	// renewing means that it replaces a certificate which is of no more use.
	renewing bool
	// unsigned marks a stand-in for a certificate whose authority's key is not known.
	unsigned bool
}

func (d *draw) isCertificate() bool {
	return strings.HasPrefix(d.function, "gen") && d.function != "genPrivateKey"
}

// A drawer answers the drawing functions from what is kept, and draws what is not.
type drawer struct {
	// prefix keeps apart the draws of an instance's charts.
	prefix string
	kept   map[string][]byte
	// offline draws stand-ins, which are the same every time.
	offline bool
	made    map[string]*draw
	// renewed holds the keys of the authorities to draw afresh.
	renewed map[string]bool
	// probing is set when the chart or its values have changed. A loop may then make
	// its calls in another order, so each password is drawn afresh to see where it lands.
	probing bool

	// used and frames belong to one execution. A frame counts the calls in one run of a
	// file, so that a file that another includes for a checksum draws the same there.
	used   []*draw
	frames []frame
}

func newDrawer(prefix string, offline bool) *drawer {
	return &drawer{prefix: prefix, offline: offline, made: map[string]*draw{}, renewed: map[string]bool{}}
}

type frame struct {
	// chart is the path of the chart or the alias that the file runs in.
	chart, file string
	calls       map[string]int
}

// funcs starts an execution, and returns its functions.
func (d *drawer) funcs(sites []site) template.FuncMap {
	d.used, d.frames = nil, []frame{{calls: map[string]int{}}}
	funcs := template.FuncMap{
		enterFunc: func(dot any, file string) string {
			chart := cmp.Or(chartOf(dot), d.frames[len(d.frames)-1].chart)
			d.frames = append(d.frames, frame{chart, path.Join(chart, file), map[string]int{}})
			return ""
		},
		leaveFunc: func() string {
			d.frames = d.frames[:max(len(d.frames)-1, 1)]
			return ""
		},
	}
	originals := sprig.TxtFuncMap()
	for _, function := range drawing { // for the text that is passed to tpl
		funcs[function] = d.wrap(site{function: function}, reflect.ValueOf(originals[function]))
	}
	for i, site := range sites {
		funcs[siteFunc(site.function, i)] = d.wrap(site, reflect.ValueOf(originals[site.function]))
	}
	return funcs
}

// chartOf reads the chart's path from a template's dot. It is empty if an include has passed another.
func chartOf(dot any) string {
	top, isTop := dot.(map[string]any)
	if values, is := dot.(common.Values); is {
		top, isTop = values, true
	}
	if template, has := top["Template"].(common.Values); isTop && has {
		return path.Dir(fmt.Sprint(template["BasePath"]))
	}
	return ""
}

// wrap returns a function of the original's own type, as Sprig's certificates have a private one.
func (d *drawer) wrap(at site, original reflect.Value) any {
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		drawn, err := d.draw(at, original, args)
		if err != nil {
			panic(err) // text/template makes it the error of the call
		}
		d.used = append(d.used, drawn)
		results := []reflect.Value{drawn.as(original.Type().Out(0))}
		if original.Type().NumOut() == 2 {
			results = append(results, reflect.Zero(original.Type().Out(1)))
		}
		return results
	}).Interface()
}

func (d *drawer) draw(at site, original reflect.Value, args []reflect.Value) (*draw, error) {
	next := &draw{function: at.function}
	for _, arg := range args {
		next.args = append(next.args, arg.Interface())
	}
	if size, isSize := next.size(); isSize && size > maxItems {
		return nil, errTooMany
	}
	// An authority is known by its certificate, whether or not its key is.
	known := slices.Clone(next.args)
	if authority := next.authority(); authority != nil {
		known[4] = authority.value
	}
	frame, call := d.frames[len(d.frames)-1], fmt.Sprintf("%q %q %#v", at.function, at.line, known)
	frame.calls[call]++
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", frame.file, call, frame.calls[call]))
	next.key = fmt.Sprintf("%s.%s.%x", d.prefix, at.function, sum[:10])
	if made := d.made[next.key]; made != nil {
		return made, nil
	}
	if len(d.made) >= maxDraws {
		return nil, fmt.Errorf("the chart generates more than the limit of %d values", maxDraws)
	}

	value, isKept := d.kept[next.key]
	next.value, next.privateKey = string(value), string(d.kept[next.key+keySuffix])
	next.renewing = d.renewed[next.key] || isKept && next.isCertificate() && isDueForRenewal(next.value)
	next.fresh = !isKept || next.renewing
	if size, _ := next.size(); isKept && d.probing && (size >= shortestRecovered || at.function == "uuidv4") {
		next.previous, next.fresh = next.value, true
	}
	switch authority := next.authority(); {
	case !next.fresh:
	case d.offline:
		next.drawStandIn()
	case authority != nil && authority.privateKey == "":
		next.drawStandIn()
		next.unsigned = true
	default:
		results := original.Call(args)
		if len(results) == 2 && !results[1].IsNil() {
			return nil, results[1].Interface().(error)
		}
		next.set(results[0])
	}
	d.made[next.key] = next
	return next, nil
}

// size returns the length that a random string is to have.
func (d *draw) size() (size int, isSize bool) {
	if !strings.HasPrefix(d.function, "rand") || len(d.args) != 1 {
		return 0, false
	}
	size, isSize = d.args[0].(int)
	return max(size, 0), isSize
}

// authority returns the certificate that is to sign this one, if any is.
func (d *draw) authority() *draw {
	if !strings.HasPrefix(d.function, "genSignedCert") {
		return nil
	}
	authority := &draw{}
	authority.set(reflect.ValueOf(d.args[4]))
	return authority
}

// set takes a function's result.
func (d *draw) set(result reflect.Value) {
	switch value := result.Interface().(type) {
	case time.Time:
		d.value = value.UTC().Format(time.RFC3339Nano)
	case string, int:
		d.value = fmt.Sprint(value)
	default:
		d.value, d.privateKey = result.FieldByName("Cert").String(), result.FieldByName("Key").String()
	}
}

// as returns the draw as a function's result. A value that someone has damaged reads as zero.
func (d *draw) as(kind reflect.Type) reflect.Value {
	result := reflect.New(kind).Elem()
	switch result.Interface().(type) {
	case time.Time:
		at, _ := time.Parse(time.RFC3339Nano, d.value)
		result.Set(reflect.ValueOf(at))
	case int:
		n, _ := strconv.ParseInt(d.value, 10, 64)
		result.SetInt(n)
	case string:
		result.SetString(d.value)
	default:
		result.FieldByName("Cert").SetString(d.value)
		result.FieldByName("Key").SetString(d.privateKey)
	}
	return result
}

func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

// isDueForRenewal reports whether a certificate is in the last third of its life.
func isDueForRenewal(text string) bool {
	certificate := parseCertificate(text)
	return certificate == nil || time.Until(certificate.NotAfter) < certificate.NotAfter.Sub(certificate.NotBefore)/3
}
