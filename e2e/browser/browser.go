// Package browser lets a test use a page as a person does, in a real Chromium. It speaks
// the few WebDriver commands that it needs to chromedriver. Every method waits for what it
// needs, and fails the test if that does not come.
package browser

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/e2e/harness"
)

// Keys for [Browser.Press], besides plain text.
const (
	Enter  = "\ue007"
	Escape = "\ue00c"
	Right  = "\ue014"
	Down   = "\ue015"
)

// Browser is one window.
type Browser struct {
	t       *testing.T
	session string // Its URL.
}

// fields is the body of a command.
type fields map[string]any

var listening = regexp.MustCompile(`started successfully on port (\d+)`)

// Start opens a window that can reach only this machine. Without Chromium it skips the test, except in CI.
func Start(t *testing.T) *Browser {
	t.Helper()
	chromium, chromiumErr := exec.LookPath("chromium")
	driver, driverErr := exec.LookPath("chromedriver")
	if err := errors.Join(chromiumErr, driverErr); err != nil && os.Getenv("CI") == "" {
		t.Skipf("install chromium and chromium-driver: %v", err)
	} else {
		harness.Check(t, err)
	}
	dir := t.TempDir()
	running, err := process.Command{Path: driver, Args: []string{"--port=0"}, LogFile: filepath.Join(dir, "log")}.Start()
	harness.Check(t, err)
	t.Cleanup(running.Kill)
	var port []string
	harness.Eventually(t, func() error {
		if port = listening.FindStringSubmatch(running.Logs()); port == nil {
			return fmt.Errorf("chromedriver has not started: %s", running.Logs())
		}
		return nil
	})

	args := []string{
		"--headless", "--disable-gpu", "--window-size=1400,1000",
		"--remote-debugging-pipe", // So it ends with its driver.
		"--no-first-run", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	b := &Browser{t: t, session: "http://127.0.0.1:" + port[1] + "/session"}
	var opened struct{ SessionID string }
	harness.Check(t, b.post("", fields{"capabilities": fields{"alwaysMatch": fields{
		"goog:chromeOptions": fields{"binary": chromium, "args": args}, "goog:loggingPrefs": fields{"browser": "SEVERE"},
	}}}, &opened))
	b.session += "/" + opened.SessionID
	t.Cleanup(b.close)
	return b
}

// close fails the test if a script has thrown, or a page has broken its content policy.
func (b *Browser) close() {
	var entries []struct{ Source, Message string }
	if err := b.post("/se/log", fields{"type": "browser"}, &entries); err != nil {
		b.t.Error(err)
	}
	for _, entry := range entries {
		if entry.Source != "network" { // Tests stop servers on purpose.
			b.t.Errorf("the browser's console says: %s", entry.Message)
		}
	}
	if err := b.send(http.MethodDelete, "", nil, nil); err != nil {
		b.t.Error(err)
	}
}

func (b *Browser) post(path string, body fields, into any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return b.send(http.MethodPost, path, encoded, into)
}

func (b *Browser) send(method, path string, body []byte, into any) error {
	request, err := http.NewRequest(method, b.session+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: harness.Timeout}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct{ Value json.RawMessage }
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %.400s", path, body, answer.Value)
	case into == nil:
		return nil
	}
	return json.Unmarshal(answer.Value, into)
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	harness.Check(b.t, b.post("/url", fields{"url": url}, nil))
}

// Resize sets the size of the page, in CSS pixels.
func (b *Browser) Resize(width, height int) {
	b.t.Helper()
	harness.Check(b.t, b.post("/goog/cdp/execute", fields{
		"cmd": "Emulation.setDeviceMetricsOverride", "params": fields{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false},
	}, nil))
}

func (b *Browser) evaluate(expression string, args ...string) (result string, err error) {
	err = b.post("/execute/sync", fields{"script": "return String(" + expression + ")", "args": append([]string{}, args...)}, &result)
	return result, err
}

// Value returns that of a JavaScript expression, as text.
func (b *Browser) Value(expression string) string {
	b.t.Helper()
	result, err := b.evaluate(expression)
	harness.Check(b.t, err)
	return result
}

// Await waits until a JavaScript expression has a value.
func (b *Browser) Await(expression, want string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		got, err := b.evaluate(expression)
		if err == nil && got != want {
			err = fmt.Errorf("%s is %q, want %q", expression, got, want)
		}
		return err
	})
}

// Shows waits until the first element that a selector finds is visible, and has each of some
// texts. It returns all of its text, with white space as single spaces.
func (b *Browser) Shows(selector string, texts ...string) (shown string) {
	b.t.Helper()
	harness.Eventually(b.t, func() (err error) {
		shown, err = b.evaluate(`document.querySelector(arguments[0])?.checkVisibility() ? "+" + document.querySelector(arguments[0]).innerText : "-" + document.body.innerText`, selector)
		if err != nil {
			return err
		}
		visible := shown[0] == '+'
		if shown = strings.Join(strings.Fields(shown[1:]), " "); !visible {
			return fmt.Errorf("no %s is visible in: %s", selector, shown)
		}
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s has no %q in: %s", selector, text, shown)
			}
		}
		return nil
	})
	return shown
}

// Click clicks the first link or enabled button that has just this text.
func (b *Browser) Click(text string) {
	b.t.Helper()
	path := fmt.Sprintf(`(//a | //button[not(@disabled)])[normalize-space()=%q][not(ancestor::*[@inert])]`, text)
	harness.Eventually(b.t, func() error {
		var element struct {
			ID string `json:"element-6066-11e4-a52e-4f735466cecf"`
		}
		if err := b.post("/element", fields{"using": "xpath", "value": path}, &element); err != nil {
			shown, _ := b.evaluate("document.body.innerText") // It only adds to the error.
			return fmt.Errorf("%w, in: %s", err, shown)
		}
		return b.post("/element/"+element.ID+"/click", fields{}, nil)
	})
}

// Press types keys into whatever has the focus.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	var strokes []fields
	for _, key := range keys {
		strokes = append(strokes, fields{"type": "keyDown", "value": string(key)}, fields{"type": "keyUp", "value": string(key)})
	}
	harness.Check(b.t, b.post("/actions", fields{"actions": []fields{{"type": "key", "id": "keyboard", "actions": strokes}}}, nil))
}
