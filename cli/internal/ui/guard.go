package ui

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// contentPolicy lets a page load only this server's own files, and lets no other page frame it.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard keeps out other sites, and other users of this machine, who would act with our user's rights.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      contentPolicy,
			"Referrer-Policy":              "same-origin", // The address holds the secret.
			"Cache-Control":                "no-store",
			"X-Content-Type-Options":       "nosniff",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		secret, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		origin, reads := r.Header.Get("Origin"), r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case !s.answersTo(r):
			http.Error(w, "This server does not answer to that name. To give it one, use --address.", http.StatusMisdirectedRequest)
		case origin != "http://"+r.Host && (origin != "" || !reads):
			http.Error(w, "This request did not come from one of this server's own pages.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(secret), []byte(s.secret)) != 1:
			http.Error(w, `Open the whole address that "kubectl pennant ui" printed. It is new at each start.`, http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo refuses a name that another site has pointed at this machine. Any port
// will do, since a tunnel may change it.
func (s *Server) answersTo(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if ip := net.ParseIP(host); ip != nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		return ip.IsLoopback() || local != nil && ip.Equal(local.IP)
	}
	return host != "" && (strings.EqualFold(host, "localhost") || strings.EqualFold(host, s.Host))
}
