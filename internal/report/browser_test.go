//go:build lab

package report

import (
	"cmp"
	"encoding/json"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"locktrial/results"
)

func chromium(t *testing.T, args ...string) string {
	t.Helper()
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // the sandbox refuses to start as root
	}
	output, err := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("CHROMIUM"), "chromium"), append(flags, args...)...).Output()
	if err != nil {
		t.Fatalf("chromium: %v", err)
	}
	return string(output)
}

// The report allows no script of its own, so a page around it does the looking.
const inspector = `<!DOCTYPE html><iframe src="/report" width="1200" height="800" onload="look(this.contentDocument)"></iframe>
<output></output><script>
function look(page) {
  const all = selector => [...page.querySelectorAll(selector)];
  const transcript = page.querySelector("details.bad pre");
  const hidden = !transcript.checkVisibility();
  for (let fold = transcript.closest("details"); fold; fold = fold.parentElement.closest("details"))
    if (!fold.open) fold.querySelector("summary").click();
  document.querySelector("output").textContent = JSON.stringify({
    First: page.querySelector("h2").innerText,
    Text: page.body.innerText,
    Opens: hidden && transcript.checkVisibility(),
    Charts: all("svg").filter(svg => svg.getBoundingClientRect().height > 100).length,
    Foreign: all("blink, script, img, iframe, a, [src], [onload]").length,
    Wordless: all("td.good, td.bad, td.doubtful, .mark").filter(cell => !cell.textContent.trim()).length,
    Overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
}
</script>`

func TestHTMLInChromium(t *testing.T) {
	dozen := []*results.Run{sample(t, "format1")}
	for range 11 {
		dozen = append(dozen, flawless(t, 32))
	}
	for name, test := range map[string]struct {
		runs []*results.Run
		says string
	}{
		"one run": {[]*results.Run{sample(t, "format1")}, "sent no RPC"},
		"a dozen": {dozen, "flawless (11)"},
		"markup":  {[]*results.Run{awkwardRun(t)}, "=1+1 <blink>&"},
	} {
		t.Run(name, func(t *testing.T) {
			report := render(t, HTML, rendering{}, test.runs...)
			var strays atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/":
					_, _ = w.Write([]byte(inspector))
				case "/report":
					_, _ = w.Write([]byte(report))
				case "/favicon.ico": // the inspector's
				default:
					strays.Add(1)
				}
			}))
			defer server.Close()
			var seen struct {
				First, Text                         string
				Opens                               bool
				Charts, Foreign, Wordless, Overflow int
			}
			_, output, _ := strings.Cut(chromium(t, "--dump-dom", server.URL), "<output>")
			output, _, _ = strings.Cut(output, "</output>")
			if err := json.Unmarshal([]byte(html.UnescapeString(output)), &seen); err != nil {
				t.Fatalf("the inspector said %q: %v", output, err)
			}
			says(t, seen.Text, test.says)
			if seen.Text = ""; !strings.HasPrefix(seen.First, "Verdict") || !seen.Opens || seen.Charts < 3 || seen.Foreign+seen.Wordless+seen.Overflow != 0 {
				t.Errorf("saw %+v", seen)
			}
			if link := regexp.MustCompile(`https?://|url\(|@import`).FindString(report); link != "" || strays.Load() > 0 {
				t.Errorf("the page refers to %q, and made %d requests", link, strays.Load())
			}
		})
	}
}

func TestPrintOpensTheFailures(t *testing.T) {
	report, pdf := filepath.Join(t.TempDir(), "report.html"), filepath.Join(t.TempDir(), "report.pdf")
	if err := os.WriteFile(report, []byte(render(t, HTML, rendering{}, sample(t, "format1"))), 0o600); err != nil {
		t.Fatal(err)
	}
	chromium(t, "--print-to-pdf="+pdf, "file://"+report)
	text, err := exec.Command("pdftotext", "-layout", pdf, "-").Output()
	if err != nil {
		t.Fatalf("pdftotext: %v", err)
	}
	says(t, string(text), "TWO WRITERS", "expected EAGAIN or EACCES", "locktrial run --only flock.exclusive")
	if strings.Contains(string(text), "NFS4ERR_DENIED") {
		t.Error("the transcript of a pass was printed")
	}
}
